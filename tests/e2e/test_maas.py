"""The real command line and controller on the MAAS stand-in, with LXD guests for nodes."""

import json
import os
import signal
import threading

import pytest

from tests.support.guests import Guests
from tests.support.lxd_fixtures import lxd_on_its_network  # noqa: F401
from tests.support.maas import KEY, hang_up, maas_stand_in, refuse
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually
from tests.support.why import cure

CONTROLLER = "on-maas"
# One launch passes all of these in turn. After a step, MAAS has acted and the reply is lost.
KILLS = [
    ("before", "allocate"),
    ("after", "allocate"),
    ("after", "set_workload_annotations"),
    ("before", "deploy"),
    ("after", "deploy"),
]


@pytest.fixture(scope="module")
def service(lxd):
    with maas_stand_in() as maas:
        yield maas


@pytest.fixture(scope="module")
def on_maas(lxd, service, tmp_path_factory, cache):
    folder = tmp_path_factory.mktemp("maas")
    cloud = {"type": "maas", "auth-types": ["oauth1"], "endpoint": service.endpoint}
    credentials = {"metal": {"mine": {"auth-type": "oauth1", "maas-oauth": KEY}}}
    (folder / "clouds.yaml").write_text(json.dumps({"clouds": {"metal": cloud}}))
    (folder / "credentials.yaml").write_text(json.dumps({"credentials": credentials}))
    command = lxd.grigri(folder / "data", cache)
    command("add-cloud", "metal", "-f", folder / "clouds.yaml")
    command("add-credential", "metal", "-f", folder / "credentials.yaml")
    command("bootstrap", "metal", CONTROLLER, "--here")
    yield command
    log = (command.data / "controllers" / CONTROLLER / "controller.log").read_text()
    command.kill_controllers()
    assert "Traceback" not in log and KEY.rpartition(":")[2] not in log, log


@pytest.fixture
def maas(service):
    service.guests, service.most_taken, service.before, service.after = None, 0, {}, {}
    return service


@pytest.fixture
def grigri(maas, on_maas):
    """The command in a new model, whose end must give every node back."""
    on_maas("add-model", "work", "--no-switch")
    yield on_maas.on("work")
    on_maas("destroy-model", "work", "--force", "--no-wait", "--no-prompt")
    assert maas.taken() == []


def machines(grigri):
    return grigri.status()["machines"]


def test_a_charm_goes_active_on_the_user_data_that_maas_received(lxd, maas, grigri, tmp_path):
    maas.guests = Guests(lxd)
    deploy = ["deploy", write_shell_charm(tmp_path / "demo"), "--base", "debian@12", "--force"]
    assert 'MAAS has no node "bogus"' in grigri.refused(*deploy, "--to", "bogus")
    assert not machines(grigri) and not grigri.status()["applications"]

    grigri(*deploy, "--to", "node-3")
    grigri.wait()
    assert grigri.unit("demo/0")["workload-status"]["current"] == "active"
    machine, node = machines(grigri)["0"], maas.node("node-3")
    assert (machine["instance-id"], machine["dns-name"]) == (node.system_id, node.address)
    assert "availability-zone=west" in machine["hardware"]
    received = maas.guests.shell(node.system_id, "cat /var/lib/cloud/instance/user-data.txt")
    assert received == node.user_data.decode()


def is_running(grigri, name):
    return machines(grigri)[name]["machine-status"]["current"] == "running"


def test_why_names_a_taken_node_and_its_cure_works_once_the_node_is_free(maas, grigri):
    node = maas.node("node-4")
    node.acquire("grigri")  # by hand; one that another user holds is hidden
    grigri("add-machine", "node-4")
    assert "'grigri why -m work' says more" in grigri.refused("wait", "-m", "work")
    assert "'grigri why -m work'" in grigri.run("status", "-m", "work").stderr
    node.release("grigri")
    cure(grigri, "x4k7ab available (node-4 is Allocated)", "-m", "work")
    eventually(lambda: is_running(grigri, "0"))
    assert maas.taken() == ["node-4"]


def test_why_cures_launches_that_fail_at_length_after_allocating_one_node(maas, grigri):
    maas.before["deploy"] = refuse(400, "first\n\x1b[2J" + "x" * 2000 + "\nno rack can be reached")
    grigri("add-machine")
    for is_fixed in (False, True):
        grigri.refused("wait")
        text = grigri("why")
        assert "no rack can be reached" in text and "\x1b" not in text and len(text) < 1000
        if is_fixed:
            maas.before.clear()
        assert "x" * 2000 in cure(grigri, "no rack can be reached")["summary"]
    eventually(lambda: is_running(grigri, "0"))
    assert (len(maas.taken()), maas.most_taken) == (1, 1)


class Trap:
    """Holds the controller's request at one step, until the test has killed the controller."""

    def __init__(self, hooks, step):
        self.sprung, self.killed = threading.Event(), threading.Event()
        self._disarm = lambda: hooks.pop(step)
        hooks[step] = self._hold

    def _hold(self, perform):
        self._disarm()
        self.sprung.set()
        self.killed.wait(120)
        hang_up(perform)


def test_twenty_kills_around_allocate_and_deploy_never_take_a_second_node(maas, grigri):
    victims = set()
    for name in "0123":
        traps = [Trap(getattr(maas, when), step) for when, step in KILLS]
        grigri("add-machine")
        for trap in traps:
            pid = grigri.controller_pid(CONTROLLER)
            assert trap.sprung.wait(120)
            os.kill(pid, signal.SIGKILL)
            victims.add(pid)
            trap.killed.set()
            machines(grigri)  # A command starts a controller that has died.

        eventually(lambda: is_running(grigri, name))  # noqa: B023
        assert maas.taken() == [maas.node(machines(grigri)[name]["instance-id"]).hostname]
        grigri("remove-machine", name, "--force", "--no-prompt")
        eventually(lambda: not machines(grigri))
        assert maas.taken() == []
    assert (len(maas.nodes), len(victims), maas.most_taken) == (10, 20, 1)
