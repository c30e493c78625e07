"""A host with a real sshd becomes a machine of a local model, and is given back clean."""

import re
import shlex
import subprocess
from dataclasses import replace

import pytest

from grigri.hosting.manual_hosts import CLEANER
from tests.support.charm_files import METADATA
from tests.support.cli import Grigri
from tests.support.port_forwards import assert_forwards
from tests.support.shell_charms import write_shell_charm
from tests.support.ssh_host import TRACES, USER, new_key, ssh_host
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with ssh_host(tmp_path_factory.mktemp("manual")) as host, host.as_user():
        yield host


@pytest.fixture(scope="module")
def own(host, tmp_path_factory, cache):
    """A controller for this file, as a manual host makes it listen on the network."""
    command = Grigri(tmp_path_factory.mktemp("data 100%"), cache)
    command("bootstrap", "local", "local")
    command("add-model", "other")
    command("add-model", "main")
    yield command
    command.kill_controllers()


def add_host(grigri, host):
    name = grigri.run("add-machine", f"ssh:{host.destination}").stderr.split()[-1]
    grigri.wait()
    return name


def await_no_machines(grigri):
    eventually(lambda: not grigri.status()["machines"])


@pytest.fixture(scope="class")
def machine(own, host, tmp_path_factory):
    leave_running = "setsid sh -c 'sleep 1000; : left-running' >/dev/null 2>&1 &"
    charm = write_shell_charm(
        tmp_path_factory.mktemp("charm"), f"{leave_running}\nstatus-set active"
    )
    own("deploy", charm, "--to", f"ssh:{host.destination}")
    own.wait()
    name = own.unit("demo/0")["machine"]
    yield name
    own("remove-application", "demo", "--no-prompt")
    await_no_machines(own)
    assert host.shell(TRACES) == ""


class TestAMachine:
    def test_runs_a_charm_and_shows_the_hosts_own_facts(self, own, host, machine):
        shown = own.status()["machines"][machine]
        assert own.unit("demo/0")["workload-status"]["current"] == "active"
        assert (shown["hostname"], shown["dns-name"]) == ("manual-host", host.address)
        assert shown["instance-id"].startswith(f"manual:{host.address}")
        assert "cores=" in shown["hardware"]
        assert "They agree" in own("audit")

    def test_cannot_be_stopped(self, own, machine):
        assert "the manual cloud cannot power" in own.refused("stop-machine", machine)

    def test_has_its_ports_forwarded(self, own, host, machine):
        assert_forwards(own, "demo/0")
        host.shell("systemctl stop 'run-*.service'")

    def test_cannot_be_added_to_another_model(self, own, host, machine):
        before = host.shell(f"cat ~{USER}/.ssh/authorized_keys")
        refusal = own.on("other").refused("add-machine", f"ssh:{host.destination}")
        assert "a machine already" in refusal
        assert host.shell(f"cat ~{USER}/.ssh/authorized_keys") == before

    def test_takes_ssh_with_the_clients_own_key(self, own, machine):
        assert own("ssh", "demo/leader", "id -un; sudo id -un") == "ubuntu\nroot\n"
        assert own("ssh", f"{USER}@{machine}", "-o", "BatchMode=yes", "id", "-un") == f"{USER}\n"
        assert own.run("ssh", machine, "exit 7").returncode == 7
        assert own("ssh", "--pty", machine, "tty").startswith("/dev/pts/")

    def test_takes_scp_both_ways(self, own, machine, tmp_path):
        (tmp_path / "site/deep").mkdir(parents=True)
        (tmp_path / "site/deep/a b").write_text("hello")
        own("scp", "-r", tmp_path / "site", "demo/0:")
        own("scp", "--", "-r", "-p", f"{machine}:site", tmp_path / "back")
        assert (tmp_path / "back/deep/a b").read_text() == "hello"

    def test_follows_the_models_keys_and_keeps_other_lines(self, own, host, machine, tmp_path):
        def can_log_in():
            command = ["ssh", "-i", tmp_path / "id", f"ubuntu@{host.address}", "true"]
            return subprocess.run(command, capture_output=True).returncode == 0

        own("ssh", machine, "printf '# by hand \\377' >> .ssh/authorized_keys")
        own("add-ssh-key", new_key(tmp_path / "id", "guest"))
        eventually(can_log_in)
        own("remove-ssh-key", "guest")
        eventually(lambda: not can_log_in())
        assert host.shell("LC_ALL=C grep -ac '^# by hand .$' ~ubuntu/.ssh/authorized_keys") == "1"

    def test_shuts_out_the_key_of_a_revoked_user(self, own, host, machine, tmp_path):
        def can_log_in():
            key = bob.data / "ssh/id_ed25519"
            command = ["ssh", "-i", key, f"ubuntu@{host.address}", "true"]
            return subprocess.run(command, capture_output=True).returncode == 0

        bob = replace(own, data=tmp_path / "bob", model=None)
        string = re.search(r"grigri register (\S+)", own("add-user", "bob"))[1]
        own("grant", "bob", "admin", "main")
        bob("register", string, stdin="pass\npass\nwork\n")
        bob("ssh", machine, "true")
        assert can_log_in()
        own("revoke", "bob", "admin", "main")
        eventually(lambda: not can_log_in())
        own("ssh", machine, "true")

    def test_is_refused_by_ssh_when_another_key_answers(self, own, host, machine):
        config = "/etc/ssh/sshd_config"
        host.shell(
            "ssh-keygen -q -t ed25519 -N '' -f /root/impostor\n"
            f"sed -i.real 's,^HostKey.*,HostKey /root/impostor,' {config}; systemctl restart ssh"
        )
        try:
            done = own.run("ssh", machine, "true")
            assert done.returncode == 255 and "Host key verification failed" in done.stderr
            assert own("ssh", "--no-host-key-checks", machine, "echo in") == "in\n"
            assert "has changed" in own.refused("audit")
        finally:
            host.shell(f"mv {config}.real {config}; systemctl restart ssh")


def test_an_unknown_host_is_refused_and_left_alone(own, host):
    (host.folder / "known_hosts").write_text("")
    try:
        assert "is not known" in own.refused("add-machine", f"ssh:{host.destination}")
    finally:
        host.trust()
    assert (host.shell(TRACES), own.status()["machines"]) == ("", {})


def test_a_user_without_sudo_is_refused_with_the_cure(own, host, tmp_path):
    key = shlex.quote(new_key(tmp_path / "id"))
    host.shell(
        f"useradd -m -p '*' plain; mkdir ~plain/.ssh; echo {key} > ~plain/.ssh/authorized_keys"
    )
    target = f"ssh:plain@{host.address}"
    refusal = own.refused("add-machine", target, "--private-key", tmp_path / "id")
    assert "sudo without a password" in refusal


def test_a_refused_request_leaves_only_a_key_that_expires(own, host):
    assert "only one machine" in own.refused("add-machine", "-n", 2, f"ssh:{host.destination}")
    assert own.status()["machines"] == {}
    [trace] = host.shell(TRACES).splitlines()
    assert trace.startswith("restrict,expiry-time=")


def test_a_failed_boot_can_be_retried(own, host):
    own("model-config", "cloudinit-userdata=preruncmd: ['test -e /fixed || exit 9']")
    name = own.run("add-machine", f"ssh:{host.destination}").stderr.split()[-1]
    assert "preruncmd[0]" in own.refused("wait")
    own("model-config", "--reset", "cloudinit-userdata")
    own("retry-provisioning", name)
    own.wait()
    own("remove-machine", name, "--no-prompt")
    await_no_machines(own)
    assert host.shell(TRACES) == ""


def test_a_host_that_is_away_holds_up_its_removal_until_that_is_forced(own, host):
    name = add_host(own, host)
    host.shell("systemctl stop ssh")
    try:
        own("remove-machine", name, "--no-prompt")
        eventually(lambda: "--force" in str(own.status()["machines"][name]))
        own("remove-machine", name, "--no-prompt", "--force")
        await_no_machines(own)
    finally:
        host.shell("systemctl start ssh")
    assert CLEANER in own.refused("add-machine", f"ssh:{host.destination}")
    host.shell(CLEANER)
    assert host.shell(TRACES) == ""


@pytest.mark.parametrize("away", [False, True])
def test_the_end_of_a_controller_cleans_a_host_or_passes_it_over(fresh, host, away, tmp_path):
    stores = "storage: {data: {type: filesystem}, logs: {type: filesystem, location: /srv/logs}}"
    charm = write_shell_charm(tmp_path / "charm", files={"metadata.yaml": METADATA + stores})
    fresh("deploy", charm, "--to", add_host(fresh, host))
    fresh.wait()
    assert "/srv/logs" in host.shell(TRACES)
    host.shell("echo kept > /srv/logs/note")
    if away:
        host.shell("systemctl stop ssh")
        fresh(
            "destroy-controller",
            "local",
            "--destroy-all-models",
            "--force",
            "--no-wait",
            "--no-prompt",
        )
        host.shell(f"systemctl start ssh; {CLEANER}")
    else:
        fresh("kill-controller", "local", "--no-prompt")
    assert host.shell(TRACES) == ""
    kept = host.shell("cd /var/lib/grigri-storage; grep -r . */*; rm -r $PWD")
    assert kept.endswith("/logs-1/note:kept")
    assert not list(fresh.data.glob("controllers/*/"))
