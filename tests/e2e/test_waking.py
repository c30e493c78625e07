"""A controller's process does not depend on the command that starts it again."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from grigri.client import hosted
from tests.support.cli import PROGRAM

PROXY = "http://127.0.0.1:9"


def facts(pid):
    process = Path("/proc", str(pid))
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return {
        "limits": (process / "limits").read_text(),
        "niceness": os.getpriority(os.PRIO_PROCESS, pid),
        "folder": (process / "cwd").readlink(),
        "environment": set((process / "environ").read_text().split("\0")),
        **{name: status[name] for name in ("Umask", "Cpus_allowed", "SigIgn", "SigBlk")},
    }


@pytest.fixture
def stopped(fresh):
    """A controller that was made behind a proxy, its folder, and how its process was."""
    replace(fresh, variables={"https_proxy": PROXY, "MY_TOKEN": "x"})("bootstrap", "local", "local")
    folder = fresh.data / "controllers/local"
    before = facts(fresh.controller_pid())
    hosted.stop(str(folder))
    return fresh, folder, before


def wake(grigri, script):
    command = ["bash", "-c", f'{script} "$0" models', PROGRAM]
    return subprocess.run(command, env=grigri.env, cwd="/usr", capture_output=True, text=True)


def test_it_keeps_its_own_settings_whoever_wakes_it(stopped):
    grigri, folder, before = stopped
    assert f"https_proxy={PROXY}" in before["environment"]
    assert "MY_TOKEN=x" not in before["environment"]
    shell = "ulimit -S -n 64 -f 100000 -t 500 -s 4096; umask 0; trap '' TERM HUP USR1;"
    variables = "https_proxy=http://127.0.0.1:7 http_proxy=http://127.0.0.1:7 OTHER=1"
    nice = "nice" if os.geteuid() == 0 else ""
    done = wake(grigri, f"{shell} {variables} {nice} taskset -c {min(os.sched_getaffinity(0))}")
    assert done.returncode == 0, done.stderr
    assert facts(hosted.pid(str(folder))) == before


def test_a_command_that_cannot_shed_its_limits_does_not_start_it(stopped):
    grigri, folder, _ = stopped
    powerless = "setpriv --bounding-set=-sys_resource,-sys_nice" if os.geteuid() == 0 else ""
    for script, cause in (("ulimit -n 64 -f 100000;", "FSIZE, NOFILE"), ("nice -n 19", "niceness")):
        done = wake(grigri, f"{script} {powerless}")
        (line,) = done.stderr.splitlines()
        assert done.returncode and line.startswith("ERROR ") and cause in line
        assert hosted.pid(str(folder)) is None


def test_its_proxy_is_changed_in_its_file_which_an_older_controller_gets_as_it_starts(stopped):
    grigri, folder, _ = stopped
    file = folder / "process.json"
    file.write_text(file.read_text().replace(PROXY, "http://127.0.0.1:7"))
    assert "https_proxy=http://127.0.0.1:7" in facts(grigri.controller_pid())["environment"]

    hosted.stop(str(folder))
    file.write_text("{")
    assert str(file) in grigri.refused("models")
    file.unlink()
    assert wake(grigri, f"https_proxy={PROXY}").returncode == 0
    assert json.loads(file.read_text())["environment"]["https_proxy"] == PROXY
    assert file.stat().st_mode & 0o077 == 0
