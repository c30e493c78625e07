"""Stopping and starting a local controller, and choosing where it listens."""

import os
import signal
import socket
import subprocess

import pytest

from grigri.client import Client, ClientFiles, hosted
from grigri.wire.models import ShowController
from tests.support.cli import PROGRAM, Grigri
from tests.support.sandboxes import leftovers, processes, require_sandboxes
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

# A service that takes a while to stop, and says when it begins and ends.
WITNESS = """
rm -f /var/lib/stopping /var/lib/clean
printf '%s\\n' 'touch /var/lib/stopping' 'sleep 2' 'touch /var/lib/clean' > /run/witness
systemd-run -q -p RemainAfterExit=yes -p 'ExecStop=/bin/sh /run/witness' true
"""
BOOT = "cat /proc/sys/kernel/random/boot_id"
STOPPED = """controller "dev" is stopped; run 'grigri start-controller dev'"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def cli(tmp_path_factory, cache, port):
    require_sandboxes()
    cli = Grigri(tmp_path_factory.mktemp("data"), cache)
    listening = (f"--config=api-port={port}", "--config=api-address=127.0.0.2")
    cli("bootstrap", "local", "dev", "--add-model", "main", *listening)
    try:
        cli("deploy", write_shell_charm(tmp_path_factory.mktemp("charm")), "-n", "2")
        cli.wait()
        yield cli
    finally:
        cli.kill_controllers()


@pytest.fixture
def folder(cli):
    return cli.data / "controllers/dev"


def places(cli):
    units = cli.status()["applications"]["demo"]["units"]
    return {name: (unit["public-address"], unit.get("leader")) for name, unit in units.items()}


def endpoint_in_use(cli, tmp_path):
    """That by which a client with only the files reaches it, over TLS."""
    for file in cli.data.glob("*.yaml"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    with Client.for_controller("dev", files := ClientFiles(str(tmp_path))) as client:
        assert client.call(ShowController()).name == "dev"
    [endpoint] = files.controller("dev")["api-endpoints"]
    return endpoint


def test_it_stays_stopped_with_no_process_and_comes_back_as_it_was(cli, folder, port, tmp_path):
    before = places(cli)
    cli.shell("0", WITNESS)
    cli("exec", "--unit", "demo/1", "--background", "sleep 3; touch /var/lib/finished")
    eventually(lambda: cli.unit("demo/1")["juju-status"]["current"] == "executing")
    cli("stop-controller")
    assert leftovers(folder / "cloud") == [f"folder {folder}/cloud"]

    for line in ("status", "wait", "debug-log", "add-machine", "create-backup", "show-controller"):
        assert STOPPED in cli.refused(line, cwd=tmp_path)
    assert STOPPED in cli.refused("destroy-controller", "dev", "--dry-run")
    assert "aborted" in cli.run("destroy-controller", "dev", stdin="no\n").stderr
    assert cli.json("controllers", "--refresh")["controllers"]["dev"]["status"] == "stopped"
    assert cli("controllers").split()[-1] == "stopped"
    cli("upgrade-controller")
    with socket.create_server(("127.0.0.2", port)):
        assert f"port {port}: Address already in use" in cli.refused("start-controller")
    assert STOPPED in cli.refused("status")
    assert (hosted.pid(str(folder)), processes(folder / "cloud")) == (None, [])

    cli("start-controller")
    cli.wait()
    assert places(cli) == before
    assert "status" not in cli.json("controllers")["controllers"]["dev"]
    assert "down" not in cli("show-status-log", "--type", "juju-machine", "0").split()
    cli.shell("0", "test -e /var/lib/clean")
    cli.shell("1", "test -e /var/lib/finished")


def test_machines_can_be_kept_running_and_a_restore_leaves_it_stopped(cli, folder, tmp_path):
    boot = cli.shell("0", BOOT)
    cli("create-backup", "--filename", tmp_path / "backup")
    cli("stop-controller", "dev", "--keep-machines")
    assert "stays stopped" in cli.run("restore-backup", tmp_path / "backup", "-y").stderr
    assert STOPPED in cli.refused("status")
    cli("start-controller", "-c", "dev")
    pid = hosted.pid(str(folder))
    cli("start-controller")
    assert (cli.shell("0", BOOT), hosted.pid(str(folder))) == (boot, pid)


def test_a_start_finishes_a_killed_stop_and_leaves_a_stopped_machine_off(cli, folder):
    cli("stop-machine", "1")
    boot = cli.shell("0", WITNESS + BOOT)
    with subprocess.Popen([PROGRAM, "stop-controller", "-t", "0"], env=cli.env) as stop:
        eventually(lambda: list(folder.glob("cloud/machines/*/disk/var/lib/stopping")))
        stop.kill()
    assert STOPPED in cli.refused("status")
    cli("start-controller")
    assert cli.shell("0", f"test -e /var/lib/clean && {BOOT}") != boot
    assert cli.status()["machines"]["1"]["machine-status"]["current"] == "stopped"
    cli("start-machine", "1")
    assert cli.shell("1", "echo back") == "back\n"


def test_the_address_and_the_port_are_set_at_bootstrap_and_changed_later(cli, port, tmp_path):
    assert endpoint_in_use(cli, tmp_path) == f"127.0.0.2:{port}"
    pid, new = cli.controller_pid("dev"), free_port()
    with socket.create_server(("127.0.0.2", new)):
        assert "already in use" in cli.refused("controller-config", f"api-port={new}")
    assert "two commands" in cli.refused("controller-config", "api-port=9", "agent-log-rate=5")
    assert cli.controller_pid("dev") == pid

    cli("controller-config", f"api-port={new}", "--reset", "api-address")
    shown = cli.json("controller-config")
    assert (shown["api-address"], shown["api-port"]) == ("127.0.0.1", new)
    assert endpoint_in_use(cli, tmp_path) == f"127.0.0.1:{new}"
    assert cli.shell("0", "echo heard") == "heard\n"

    assert "already in use" in cli.refused("bootstrap", "local", "b", f"--config=api-port={new}")
    assert [each.name for each in (cli.data / "controllers").iterdir()] == ["dev"]


def test_one_that_hangs_is_stopped_and_is_started_only_to_be_destroyed(cli, folder):
    os.kill(hosted.pid(str(folder)), signal.SIGSTOP)
    cli("stop-controller", "--timeout", "1s")
    assert "--destroy-all-models" in cli.run("destroy-controller", "dev", "--no-prompt").stderr
    assert STOPPED in cli.refused("status")
    assert (hosted.pid(str(folder)), processes(folder / "cloud")) == (None, [])

    cli("destroy-controller", "dev", "--no-prompt", "--destroy-all-models")
    assert not folder.exists() and leftovers(folder / "cloud") == []
