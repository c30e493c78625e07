"""The real command line on a real LXD server, with a proxy between them that can step in."""

import itertools
import json
import os
import re
import signal
import threading

import pytest

from tests.support.lxd_fixtures import lxd_with_idle_image  # noqa: F401
from tests.support.lxd_image import ALIAS, ARCH, IDLE_BASE
from tests.support.lxd_proxy import HANG_UP, lxd_proxy, refusal
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually
from tests.support.why import causes, cure

CONTROLLER = "on-lxd"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def proxy(lxd):
    with lxd_proxy(lxd) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def on_lxd(lxd, proxy, tmp_path_factory, cache):
    command = lxd.grigri(tmp_path_factory.mktemp("data"), cache, proxy.folder)
    command("bootstrap", "lxd", CONTROLLER, "--here")
    yield command
    log = (command.data / "controllers" / CONTROLLER / "controller.log").read_text()
    command.kill_controllers()
    assert "Traceback" not in log, log


@pytest.fixture
def grigri(lxd, proxy, on_lxd):
    """The command in a new model, whose end must leave LXD empty."""
    name = f"test-{next(_numbers)}"
    on_lxd("add-model", name, "--no-switch")
    yield on_lxd.on(name)
    proxy.stand_aside()
    on_lxd("destroy-model", name, "--force", "--no-wait", "--no-prompt", "--destroy-storage")
    assert lxd.names() == []


def machines(grigri):
    return grigri.status()["machines"]


def state_of(grigri, machine):
    return machines(grigri)[machine]["juju-status"]["current"]


def running_instance(grigri, machine):
    eventually(lambda: machines(grigri)[machine]["machine-status"]["current"] == "running")
    return machines(grigri)[machine]["instance-id"]


def remove(grigri, machine):
    grigri("remove-machine", machine, "--force", "--no-wait", "--no-prompt")
    eventually(lambda: machine not in machines(grigri))


def kill_controller_at(grigri, proxy, when, steps):
    """Arm the proxy to kill the controller at the last of these steps. Returns what to wait on."""
    pid, killed, ahead = grigri.controller_pid(CONTROLLER), threading.Event(), steps.split()

    def watch(request):
        if ahead and request.step == ahead[0]:
            del ahead[0]
            if not ahead:
                os.kill(pid, signal.SIGKILL)
                killed.set()
                return HANG_UP
        return None

    setattr(proxy, when, watch)
    return killed


def test_cloud_init_runs_list_commands_and_the_charm_goes_active(lxd, grigri, tmp_path):
    pid = grigri.controller_pid(CONTROLLER)
    userdata = 'postruncmd: [[systemctl, restart, ssh.service], [touch, "/tmp/a b"]]'
    grigri("model-config", f"cloudinit-userdata={userdata}")
    grigri("deploy", write_shell_charm(tmp_path / "demo"), "--constraints", "cores=1 mem=1G")
    grigri.wait()

    (name,) = lxd.names()
    lxd.shell(name, "cloud-init status --wait")
    machine = machines(grigri)["0"]
    assert (machine["juju-status"]["current"], machine["instance-id"]) == ("started", name)
    assert not machine["juju-status"].get("message")
    assert f"arch={ARCH} cores=1 mem=1024M" in machine["hardware"]
    assert grigri.unit("demo/0")["workload-status"]["current"] == "active"
    assert grigri.shell("0", "ls /tmp/a*") == "/tmp/a b\n"
    assert "Stopped ssh.service" in grigri.shell("0", "journalctl -u ssh.service")
    assert grigri.controller_pid(CONTROLLER) == pid


def test_a_missing_image_is_an_error_until_it_is_fixed_and_retried(lxd, grigri, tmp_path):
    alias = f"juju/debian@13/{ARCH}"
    grigri("deploy", write_shell_charm(tmp_path / "demo"), "--base", "debian@13", "--force")

    assert "Image alias not found" in grigri.refused("wait", "--timeout", "120s")
    assert state_of(grigri, "0") == "error"
    (row,) = [line for line in grigri("status").splitlines() if line.startswith("0 ")]
    assert row.split()[1] == "error" and alias in row
    for view in (["machines"], ["show-machine", "0"], ["status", "--format", "yaml"]):
        assert "Image alias not found" in " ".join(grigri(*view).split())
    waiting = grigri.unit("demo/0")["workload-status"]["message"]
    assert "machine 0" in waiting and "Image alias not found" in waiting

    lxd.lxc("image", "alias", "create", alias, lxd.query(f"/1.0/images/aliases/{ALIAS}")["target"])
    try:
        cure(grigri, "Image alias not found")
        grigri.wait()
    finally:
        lxd.lxc("image", "alias", "delete", alias)
    assert grigri.unit("demo/0")["workload-status"]["current"] == "active"
    assert list(machines(grigri)) == ["0"]


def test_an_unknown_placement_is_refused_and_changes_nothing(grigri, tmp_path):
    charm = write_shell_charm(tmp_path / "demo")
    for command in (["deploy", charm, "--to", "bogus"], ["add-machine", "bogus"]):
        assert 'no placement "bogus"; it takes zone=' in grigri.refused(*command)
    status = grigri.status()
    assert not status["machines"] and not status["applications"]


@pytest.mark.parametrize(
    ("when", "steps"),
    [
        pytest.param("before", "create", id="before-the-create"),
        pytest.param("before", "start", id="before-the-start"),
        pytest.param("after", "start", id="during-the-start"),
        pytest.param("after", "start wait", id="before-the-record"),
    ],
)
def test_a_controller_killed_in_a_launch_leaves_one_instance(lxd, proxy, grigri, when, steps):
    killed = kill_controller_at(grigri, proxy, when, steps)
    grigri.run("add-machine", "--base", IDLE_BASE)  # The kill may come before its reply.
    assert killed.wait(120)

    name = running_instance(grigri, "0")
    assert lxd.names() == [name]
    remove(grigri, "0")
    assert lxd.names() == []


def test_a_machine_starts_although_the_controller_was_killed_as_it_was_created(lxd, proxy, grigri):
    killed = kill_controller_at(grigri, proxy, "after", "create")
    grigri.run("add-machine")
    assert killed.wait(120)

    grigri.wait()
    assert state_of(grigri, "0") == "started"
    assert lxd.names() == [running_instance(grigri, "0")]


def test_a_machine_removed_while_a_killed_launch_is_in_flight_leaves_none(lxd, proxy, grigri):
    killed = kill_controller_at(grigri, proxy, "after", "create")
    grigri.run("add-machine")
    assert killed.wait(120)

    remove(grigri, "0")
    assert lxd.names() == []


def test_a_launch_that_always_fails_holds_one_instance_and_stops_no_other(lxd, proxy, grigri):
    starts, explained = itertools.count(), threading.Event()

    def fail_machine_0_always_and_1_twice(request):
        if request.step != "start":
            return None
        if request.url.path.endswith("-0/state") or next(starts) < 2:
            return refusal("database is locked")
        explained.wait(120)
        return None

    proxy.before = fail_machine_0_always_and_1_twice
    grigri("add-machine", "--base", IDLE_BASE)
    grigri("add-machine")
    eventually(lambda: "attempt 3 of 5: database is locked" in grigri("why", "1"))
    explained.set()
    eventually(lambda: state_of(grigri, "1") == "started")
    assert causes(grigri, "1") == []
    eventually(
        lambda: re.search(r"(attempt [3-5] of 5|5 attempts): database is", grigri("machines"))
    )
    assert [name[-2:] for name in lxd.names()] == ["-0", "-1"]

    remove(grigri, "0")
    assert lxd.names() == [machines(grigri)["1"]["instance-id"]]


def test_audit_finds_strays_and_fixes_only_what_is_its_own(lxd, grigri):
    grigri("add-machine", "--base", IDLE_BASE)
    name = running_instance(grigri, "0")
    assert grigri("audit") == "Machines: 1. Instances: 1. They agree.\n"

    ours = lxd.lxc("config", "get", name, "user.grigri-controller").strip()
    for stray, controller in (("stray", ours), ("foreign", "another")):
        tags = [f"-c=user.grigri-controller={controller}", "-c=user.grigri-token=unheard-of"]
        lxd.lxc("init", "--empty", stray, *tags)
    found = json.loads(grigri.run("audit", "--format", "json").stdout)["findings"]
    assert [(each["kind"], each["instance"]) for each in found] == [("unknown", "stray")]
    grigri("audit", "--fix")
    assert lxd.names() == ["foreign", name]

    lxd.lxc("delete", "--force", "foreign", name)


def test_bootstrap_without_a_server_says_how_to_get_one(lxd, tmp_path, cache):
    grigri = lxd.grigri(tmp_path / "data", cache, lxd_dir=tmp_path)
    assert "install LXD" in grigri.refused("bootstrap", "localhost", "nowhere", "--here")
    assert not list(grigri.data.glob("controllers/*"))


def test_killing_a_controller_releases_its_instances(lxd, tmp_path, cache):
    grigri = lxd.grigri(tmp_path / "data", cache)
    grigri("bootstrap", "localhost", "brief", "--here")
    grigri("add-model", "doomed")
    grigri("add-machine", "--base", IDLE_BASE)
    eventually(lxd.names)
    grigri.kill_controllers()
    assert lxd.names() == []
