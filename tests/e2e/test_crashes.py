"""`kill -9` is an ordinary way to stop a controller, and the next command undoes it."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from grigri.client import hosted
from grigri.clouds.local.cgroups import end_strays
from grigri.clouds.local.cloud import cloud_name
from tests.support.cli import PROGRAM
from tests.support.sandboxes import leftovers, processes
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

OPTIONS = "options: {word: {type: string, default: first}}"
# With the word `held`, the hook stays open until a test lets it go.
SCRIPT = """
echo $hook >> /srv/hooks
word=$(config-get word)
if [ $word = held ]; then
    state-set before=kept
    touch /srv/held
    until [ -e /srv/go ]; do sleep 0.05; done
    state-set after=kept
    touch /srv/left
fi
[ $(grep -cx start /srv/hooks) -lt 2 ] || word=restarted
status-set active $word
"""
FIRST_HOOKS = ["install", "leader-elected", "config-changed", "start"]


@pytest.fixture
def charm(tmp_path):
    return write_shell_charm(tmp_path / "charm", SCRIPT, {"config.yaml": OPTIONS})


@pytest.fixture
def home(fresh):
    return fresh.data / "controllers/local"


@pytest.fixture
def deployed(fresh, charm):
    fresh("deploy", charm)
    fresh.wait()
    return fresh


def kill_controller(home):
    os.kill(hosted.pid(home), signal.SIGKILL)
    eventually(lambda: hosted.pid(home) is None)


def instance_folders(home):
    return [path for path in home.glob("cloud/machines/*") if path.is_dir()]


def workload(grigri, unit="demo/0"):
    status = grigri.unit(unit)["workload-status"]
    return status["current"], status["message"]


def hooks(grigri, unit="demo/0"):
    return grigri.shell(unit, "cat /srv/hooks").split()


def machine_root(home):
    """The only machine's files, which can be reached while no controller runs."""
    roots = (Path(f"/proc/{pid}/root") for pid in processes(home / "cloud"))
    return next((root for root in roots if (root / "srv/held").exists()), None)


def test_a_killed_controller_keeps_its_last_change_and_its_machines(deployed, home):
    instance = deployed.status()["machines"]["0"]["instance-id"]
    kill_controller(home)
    deployed("config", "demo", "word=second")
    kill_controller(home)

    assert deployed("config", "demo", "word").strip() == "second"
    deployed.wait()
    assert workload(deployed) == ("active", "second")
    assert hooks(deployed) == [*FIRST_HOOKS, "config-changed"]
    assert deployed.status()["machines"]["0"]["instance-id"] == instance


def test_wait_for_outlasts_a_killed_controller(deployed, home):
    line = [PROGRAM, "wait-for", "unit", "demo/0", "--query", 'workload-message=="second"']
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*line, "--timeout", "120s"], env=deployed.env, **pipes) as waiting:
        assert waiting.stderr.readline() == 'unit "demo/0" found, waiting...\n'
        killed = hosted.pid(home)
        os.kill(killed, signal.SIGKILL)
        eventually(lambda: hosted.pid(home) != killed)
        deployed("config", "demo", "word=second")
        assert waiting.communicate()[0] == "properties:\n  workload-message: second\n"
    assert waiting.returncode == 0


def test_a_deploy_cut_off_while_launching_ends_with_one_instance_a_machine(fresh, charm, home):
    fresh("deploy", charm, "-n", 3)
    eventually(lambda: instance_folders(home))
    kill_controller(home)

    fresh.wait()
    machines = fresh.status()["machines"].values()
    assert len({machine["instance-id"] for machine in machines}) == 3
    assert len(instance_folders(home)) == 3
    for unit in ("demo/0", "demo/1", "demo/2"):
        assert workload(fresh, unit) == ("active", "first")
        assert hooks(fresh, unit).count("install") == 1


def test_a_hook_outlasts_its_controller_runs_once_and_keeps_its_writes(deployed, home):
    deployed("config", "demo", "word=held")
    root = eventually(lambda: machine_root(home))
    kill_controller(home)
    (root / "srv/go").touch()
    eventually((root / "srv/left").exists)

    deployed.wait()
    assert workload(deployed) == ("active", "held")
    assert hooks(deployed) == [*FIRST_HOOKS, "config-changed"]
    state = json.loads(deployed.shell("demo/0", "state-get --format json"))
    assert state == {"before": "kept", "after": "kept"}


def test_after_a_host_restart_the_next_command_boots_machines_and_start_runs(deployed, home):
    address = deployed.unit("demo/0")["public-address"]
    kill_controller(home)
    end_strays(cloud_name(home / "cloud"))
    eventually(lambda: leftovers(home / "cloud") == [f"folder {home / 'cloud'}"])

    deployed.wait()
    assert workload(deployed) == ("active", "restarted")
    assert hooks(deployed) == [*FIRST_HOOKS, "start"]
    assert deployed.unit("demo/0")["public-address"] == address
    assert len(instance_folders(home)) == 1
