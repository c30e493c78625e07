"""The demo, run as `make demo` runs it."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.cli import PROGRAM
from tests.support.sandboxes import leftovers

DEMO = Path(__file__).parents[2] / "examples/demo.sh"


@pytest.fixture
def demo(fresh, tmp_path):
    """The command on the demo's data folder."""
    command = replace(fresh, data=tmp_path / "a user's share/grigri-demo")
    yield command
    command.kill_controllers()


def test_the_demo_serves_a_page_through_the_proxy_and_cleans_up(fresh, demo):
    def run(*args):
        env = fresh.on("mine:production").env | {
            "XDG_DATA_HOME": str(demo.data.parent),
            "PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}",
        }
        done = subprocess.run([DEMO, *args], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()

    demo("bootstrap", "local", "local")  # as an earlier run leaves it
    lines = run()
    assert "$ grigri integrate proxy:backend web:website" in lines
    assert lines.count("Hello from web/0") == lines.count("Hello from web/1") == 2
    for unit in ("web/0", "web/1", "proxy/0"):
        assert demo.unit(unit)["workload-status"]["current"] == "active"

    run("clean")
    assert leftovers(demo.data / "controllers/local/cloud") == []
    assert not demo.data.exists()
    assert not fresh.data.exists()
