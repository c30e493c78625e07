"""Three real controller processes on real PostgreSQL, under deploys, kills, pauses and restarts."""

import contextlib
import itertools
import os
import signal
import threading

import psycopg
import pytest

from grigri.client import hosted
from grigri.client.node_folders import node_folders, owner_sockets, prefer_socket
from tests.support.cli import Grigri
from tests.support.port_forwards import assert_forwards
from tests.support.postgresql import postgresql_server
from tests.support.sandboxes import leftovers, require_sandboxes
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

OPTIONS = {"config.yaml": "options: {word: {type: string, default: first}}"}
# Each unit notes every time that it is told that it leads.
SCRIPT = """
[ "$(is-leader --format json)" = false ] || echo $hook >> led
status-set active $(config-get word)
"""
_numbers = itertools.count()


@pytest.fixture(scope="module")
def server():
    with postgresql_server() as server:
        yield server


@pytest.fixture(scope="module")
def charm(tmp_path_factory):
    return write_shell_charm(tmp_path_factory.mktemp("charm"), SCRIPT, OPTIONS)


@pytest.fixture(scope="module")
def cluster(server, charm, tmp_path_factory, cache):
    """The application `old` was there before the further nodes were."""
    require_sandboxes()
    grigri, url = Grigri(tmp_path_factory.mktemp("data"), cache), server.new_database()
    grigri("bootstrap", "local", "ha", "--database", url, "--add-model", "work")
    try:
        grigri("deploy", charm, "old", "-n", 2)
        grigri.wait()
        assert grigri("enable-ha", "-n", 3) == "maintaining machines: 0\nadding machines: 1, 2\n"
        grigri.wait()
        yield grigri
        logs = "".join(path.read_text() for path in grigri.data.glob("**/ha/*.log"))
        logs += "".join(path.read_text() for path in grigri.data.glob("*/ha/nodes/*/*.log"))
    finally:
        grigri.kill_controllers()
    assert "Traceback" not in logs, logs
    assert leftovers(grigri.data / "controllers/ha/cloud") == []
    with psycopg.connect(url) as connection:
        tables = connection.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'")
        assert tables.fetchall() == []


@pytest.fixture
def ha(cluster):
    cluster("enable-ha")
    eventually(lambda: set(statuses(cluster).values()) == {"ha-enabled"})
    return cluster


def nodes(grigri):
    return grigri.json("show-controller")["ha"]["controller-nodes"]


def statuses(grigri):
    return {name: node["ha-status"] for name, node in nodes(grigri).items()}


def pids(grigri):
    folders = node_folders(str(grigri.data / "controllers/ha"))
    return {name: hosted.pid(folder) for name, folder in folders.items()}


def answering_node(grigri):
    pid = grigri.controller_pid("ha")
    return next(name for name, own in pids(grigri).items() if own == pid)


@contextlib.contextmanager
def steady_deploys(grigri, charm):
    """Changes go on before, during and after the block. None may fail, and none may be lost."""
    names, failures, stop = [], [], threading.Event()

    def deploy():
        while not stop.is_set():
            name = f"app{next(_numbers)}"
            # Only a few get new machines: the host is small.
            place = ["--to", "0"] if len(names) % 4 else []
            done = grigri.run("deploy", charm, name, *place)
            (failures if done.returncode else names).append(
                done.stderr if done.returncode else name
            )
            stop.wait(0.6)

    thread = threading.Thread(target=deploy)
    thread.start()
    try:
        eventually(lambda: names or failures)
        yield
        count = len(names)
        eventually(lambda: len(names) > count + 1 or failures)
    finally:
        stop.set()
        thread.join()
    assert failures == []
    word = f"word{next(_numbers)}"
    grigri("config", "old", f"word={word}")
    grigri.wait()
    status = grigri.status()
    assert {name: len(status["applications"][name]["units"]) for name in names} == dict.fromkeys(
        names, 1
    )
    units = status["applications"]["old"]["units"].values()
    assert [unit["workload-status"]["message"] for unit in units] == [word, word]
    machines = len(status["machines"])
    assert grigri.json("audit") == {"machines": machines, "instances": machines, "findings": []}
    led = [grigri.shell(unit, "cat led 2>/dev/null; true").strip() for unit in ("old/0", "old/1")]
    assert sum(map(bool, led)) == 1
    grigri("remove-application", *names, "--force", "--no-wait", "--no-prompt")


def test_status_and_show_controller_describe_each_node(ha):
    machines = ha.on("controller").status()["machines"]
    shown = {name: (m["controller-member-status"], m["ha-status"]) for name, m in machines.items()}
    assert shown == dict.fromkeys("012", ("has-vote", "ha-enabled"))
    assert {name: node["pid"] for name, node in nodes(ha).items()} == pids(ha)
    assert len(ha.json("show-controller")["ha"]["details"]["api-endpoints"]) == 3
    assert "process" in ha.on("controller")("status")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("-n 2", "must be odd"), ("-n 9", "limit of 7"), ("-n 1", "cannot be reduced")],
)
def test_a_number_of_nodes_that_cannot_be_is_refused(cluster, flags, cause):
    assert cause in cluster.refused("enable-ha", *flags.split())


def test_a_port_is_forwarded_through_any_node(ha):
    folder = str(ha.data / "controllers/ha")
    for port, socket in enumerate(owner_sockets(folder), 7001):
        prefer_socket(folder, socket)
        assert_forwards(ha, "old/0", port)


def test_any_node_can_be_killed(ha, charm):
    with steady_deploys(ha, charm):
        for name in "012":
            os.kill(pids(ha)[name], signal.SIGKILL)
            eventually(lambda name=name: statuses(ha)[name] == "down, lost connection")
            ha("enable-ha")


def test_a_paused_node_is_replaced_and_starts_afresh_when_it_wakes(ha, charm):
    name = answering_node(ha)
    pid = pids(ha)[name]
    with contextlib.ExitStack() as later, steady_deploys(ha, charm):
        later.callback(os.kill, pid, signal.SIGCONT)
        os.kill(pid, signal.SIGSTOP)
        eventually(lambda: statuses(ha)[name] == "down, lost connection")
        ha("config", "old", "word=meanwhile")
        ha.wait("old")
        os.kill(pid, signal.SIGCONT)
        eventually(lambda: statuses(ha)[name] == "ha-enabled")


def test_the_database_can_restart(ha, charm, server):
    before = pids(ha)
    with steady_deploys(ha, charm):
        server.stop()
        server.start()
    assert pids(ha) == before


def test_sqlite_says_how_to_move(controller):
    assert "restore-backup move.backup --database URL" in controller.refused("enable-ha")


def test_a_database_that_cannot_serve_is_refused_without_its_password(fresh, cluster, server):
    taken = server.url_of("test0")
    for url, cause in [
        ("mysql://me:hunter2@localhost/db", "takes a PostgreSQL URL"),
        ("postgresql://me:hunter2@localhost/db?bogus=1", "malformed"),
        ("postgresql://me:hunter2@127.0.0.1:9/db", "Connection refused"),
        (taken, 'holds another controller, "ha"'),
    ]:
        error = fresh.refused("bootstrap", "local", "new", "--database", url)
        assert cause in error and "hunter2" not in error
        assert not list(fresh.data.glob("controllers/*"))
    assert "old" in cluster.status()["applications"]
