"""Released pytest-operator, in a pytest of its own, set up by the manual's one line."""

import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from tests.support.charm_files import METADATA, write_folder
from tests.support.waiting import eventually

SUITE = """
import json

async def test_deploy(ops_test):
    charm = await ops_test.build_charm("charm")
    application = await ops_test.model.deploy(charm)
    await ops_test.model.wait_for_idle(status="active", idle_period=0, timeout=150)
    assert application.units[0].workload_status_message == "ready"

async def test_the_command_sees_the_same_model(ops_test):
    _, out, _ = await ops_test.juju("status", "--format=json", check=True)
    status = json.loads(out)
    assert status["model"]["name"] == ops_test.model_name
    assert list(status["applications"]) == ["demo"]
"""
CHARMCRAFT = """
type: charm
base: ubuntu@24.04
platforms: {amd64: , arm64: }
parts: {files: {plugin: dump, source: .}}
"""
LINES = """
eval "$(grigri juju-shim shims --charmcraft --env)"
python -m pytest -p no:pytest-jubilant --destructive-mode --crash-dump=never -q test_suite.py
"""
# pytest-operator holds pytest-asyncio below 0.23, which fails under this project's own pytest.
OLDER_PYTEST = "pytest==8.4.2"


def test_a_suite_builds_deploys_waits_and_tears_down(controller, tmp_path):
    files = {
        "pytest.ini": "[pytest]\nasyncio_mode = auto\n",
        "test_suite.py": SUITE,
        "charm/charmcraft.yaml": METADATA + CHARMCRAFT,
        "charm/dispatch": "#!/bin/sh\nstatus-set active ready\n",
    }
    (write_folder(tmp_path, files) / "charm/dispatch").chmod(0o755)
    install = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--no-deps", "--quiet"]
    subprocess.run([*install, "--target", tmp_path / "older", OLDER_PYTEST], check=True)
    env = controller.env | {"PYTHONPATH": str(tmp_path / "older")}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", LINES], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0 and "2 passed" in done.stdout, done.stdout + done.stderr
    eventually(lambda: "test-suite" not in controller("models"))
