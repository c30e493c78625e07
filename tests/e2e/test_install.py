"""grigri as users install it: into an environment of its own, with no checkout to lean on."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.shell_charms import write_shell_charm

ROOT = Path(__file__).parents[2]
UV = find_uv_bin()


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(source):
    """Built by way of a source distribution, as a release is."""
    run(UV, "build", "--python", sys.executable, "--out-dir", source.parent, source)
    return next(source.parent.glob("*.whl"))


def git_url(source):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *author, *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_grigri_deploys_from_an_empty_data_folder(package, fresh, tmp_path):
    source, venv = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    shutil.copy(ROOT / ".gitignore", source)
    run(UV, "venv", "--python", sys.executable, venv)
    run(UV, "pip", "install", "--python", venv, package(source), cwd=tmp_path)
    shutil.rmtree(source)
    write_shell_charm(tmp_path / "charm")
    fresh.data.mkdir()

    for command in (["deploy", "./charm"], ["wait", "--timeout", "120s"]):
        run(venv / "bin/grigri", *command, env=fresh.env, cwd=tmp_path)

    assert fresh.unit("demo/0")["workload-status"]["current"] == "active"
    assert Path(f"/proc/{fresh.controller_pid()}/cmdline").read_text().startswith(str(venv))
