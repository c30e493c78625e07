"""The real client's own ssh, into a local machine and into a host that it makes a machine."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.ssh_host import TRACES, ssh_host
from tests.support.waiting import eventually

RECORDING = "ssh"


@pytest.fixture(scope="module")
def host(session):
    with session.site.network.entered(), ssh_host(session.folder / "ssh") as host:
        yield host


@pytest.fixture(scope="module")
def juju(juju, host):
    """With an ssh that reads none of the real user's files."""
    return juju.with_variables(PATH=f"{host.folder / 'bin'}:{os.environ['PATH']}")


def test_ssh_needs_a_key_in_the_model(session, juju):
    session.grigri("deploy", "./tests/juju_clients/charms/worker")
    session.wait()
    assert "juju add-ssh-key" in juju.refused("ssh", "0", "true")
    juju("add-ssh-key", (session.site.grigri.data / "ssh/juju_id_rsa.pub").read_text())
    session.wait()
    assert juju("ssh", "worker/leader", "whoami") == "ubuntu\n"
    assert "Permission denied (publickey)" in juju.refused("ssh", "root@0", "true")


def test_scp_copies_both_ways(session, juju):
    (session.folder / "out").write_text("there and back")
    juju("scp", session.folder / "out", "worker/0:copy")
    juju("scp", "0:copy", session.folder / "back")
    assert (session.folder / "back").read_text() == "there and back"


def test_debug_hooks_stops_an_action_in_a_tmux_window(session, juju):
    def tmux(*words):
        return session.site.grigri.run("ssh", "0", "sudo", "tmux", *words).stdout

    with ThreadPoolExecutor() as pool:
        terminal = juju.with_variables(TERM="xterm")
        debugging = pool.submit(terminal.run, "debug-hooks", "worker/0", "greet")
        eventually(lambda: "attached" in tmux("list-sessions") or debugging.done())
        assert not debugging.done(), debugging.result()
        running = pool.submit(session.grigri, "run", "worker/0", "greet")
        eventually(lambda: "You are in actions/greet" in tmux("capture-pane", "-p"))
        tmux("send-keys", "'action-set greeting=by-hand; exit'", "Enter")
        assert "greeting: by-hand" in running.result()
        running = pool.submit(session.site.grigri.run, "run", "worker/0", "greet")
        eventually(lambda: "You are in actions/greet" in tmux("capture-pane", "-p"))
        tmux("kill-window")
        assert "session has ended" in (done := running.result()).stdout + done.stderr
        tmux("kill-server")


def test_the_machines_own_sshd_takes_over(session, juju):
    session.grigri("exec", "--machine", "0", "sudo systemctl start ssh.service")
    assert juju("ssh", "0", "systemctl is-active grigri-sshd || true") == "inactive\n"


def test_a_host_becomes_a_machine_and_cleans_itself_once_removed(session, juju, host):
    add = ("add-machine", f"ssh:{host.destination}", "--public-key", host.folder / "id.pub")
    assert "created machine 1" in juju.run(*add).stderr
    session.site.grigri("wait", "--timeout", "120s")
    assert juju.json("machines")["machines"]["1"]["instance-id"] == f"manual:{host.address}"
    assert "already provisioned" in juju.refused(*add)
    session.site.grigri("add-unit", "worker", "--to", "1")
    session.site.grigri("wait", "--timeout", "120s")
    assert "They agree" in session.site.grigri("audit")
    juju("remove-machine", "1", "--force", "--no-prompt")
    with session.site.network.entered():
        eventually(lambda: host.shell(TRACES) == "")
