"""Snapshots of real machines: by the command line, with kills, and by the pytest fixture."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.cli import PROGRAM
from tests.support.jubilant_juju import driving
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

RECORDS_HOOKS = 'echo "$hook" >> /var/lib/hooks; status-set active'
PEERS = {"metadata.yaml": "{name: demo, summary: A charm, peers: {ring: {interface: ring}}}"}
TESTS = """
import pytest

@pytest.mark.parametrize("turn", [1, 2])
def test_starts_from_the_built_model(juju, turn):
    assert juju.exec("ls /var/tmp", unit="demo/0").stdout.count("mine") == 0
    juju.exec("touch /var/tmp/mine", unit="demo/0")
    print("uuid", juju.show_model().model_uuid)
"""


def outline(grigri):
    units = grigri.status()["applications"]["demo"]["units"]
    return {name: (u["public-address"], u.get("leader", False)) for name, u in units.items()}


def test_a_restore_outlasts_kills_and_its_model_and_costs_only_start(fresh, tmp_path):
    fresh("deploy", write_shell_charm(tmp_path / "demo", RECORDS_HOOKS, PEERS), "-n", "2")
    fresh.wait()
    hooks, before = fresh.shell("demo/1", "cat /var/lib/hooks").split(), outline(fresh)
    fresh("create-snapshot", "base")
    fresh("add-unit", "demo")
    fresh("set-leader", "demo/1")

    pid = fresh.controller_pid()
    command = [PROGRAM, "restore-snapshot", "base"]
    with subprocess.Popen(command, env=fresh.env, stderr=subprocess.PIPE, text=True) as client:
        assert "will remove machine 2" in client.stderr.readline()
        client.kill()
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: fresh.controller_pid() != pid)
    fresh.wait()
    assert outline(fresh) == before
    assert fresh.shell("demo/1", "cat /var/lib/hooks").split() == [*hooks, "start"]
    assert fresh.json("audit")["findings"] == []

    fresh("destroy-model", "default", "--no-prompt")
    fresh("restore-snapshot", "base")
    assert outline(fresh) == before
    assert fresh.shell("demo/1", "cat /var/lib/hooks").split() == [*hooks, "start"]


def test_the_manuals_fixture_builds_once_for_two_runs_of_jubilant(controller, shims, tmp_path):
    page = (Path(__file__).parents[2] / "docs/how-to/snapshots.md").read_text()
    (conftest,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "conftest.py").write_text(conftest.replace("num_units=3", "num_units=1"))
    (tmp_path / "test_charm.py").write_text(TESTS)
    write_shell_charm(tmp_path / "my-charm")
    plugins = ["-p", "grigri.pytest_plugin", "-p", "pytest-jubilant"]
    command, output = [sys.executable, "-m", "pytest", "-s", *plugins], ""
    with driving(controller, shims):
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        for chosen in ([], ["-k", "2"]):
            done = subprocess.run(
                command + chosen, cwd=tmp_path, env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
            output += done.stdout
    (snapshot,) = (each for each in controller.json("snapshots") if "deployed" in each["name"])
    assert re.findall(r"uuid (\S+)", output) == [snapshot["model-uuid"]] * 3
    assert not snapshot["model-exists"]
    controller("remove-snapshot", snapshot["name"])
