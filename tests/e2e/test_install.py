"""grigri as users install it: into an environment of its own, with no checkout to lean on."""

import itertools
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.services import require

ROOT = Path(__file__).parents[2]
UV = find_uv_bin()
IMPORT_EVERYTHING = """
import importlib, pkgutil, grigri
for module in pkgutil.walk_packages(grigri.__path__, "grigri."):
    if not module.name.endswith((".__main__", ".env", ".pytest_plugin")):
        importlib.import_module(module.name)
"""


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


def newest_python(folder):
    """conda-forge's, which also lacks system calls that a distribution's Python has."""
    require(shutil.which("micromamba"), "micromamba")
    channel = ["--override-channels", "--channel", "conda-forge"]
    run("micromamba", "create", "--quiet", "--yes", "--prefix", folder, *channel, "python")
    return folder / "bin/python"


@pytest.mark.parametrize(
    ("package", "resolution"), [(wheel, "highest"), (git_url, "lowest-direct")]
)
def test_an_installed_grigri_works_from_deploy_to_destroy(package, resolution, fresh, tmp_path):
    """With the newest Python and libraries, and with the oldest that pyproject.toml allows."""
    source, tools = tmp_path / "source", tmp_path / "tools"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    shutil.copy(ROOT / ".gitignore", source)
    python = newest_python(tmp_path / "python") if resolution == "highest" else sys.executable
    # Named here, the dependencies count as direct ones.
    options = ["--resolution", resolution, "--with-requirements", requirements(tmp_path)]
    places = {"UV_TOOL_DIR": str(tools), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    install = [UV, "tool", "install", "--compile-bytecode", "--python", python, *options]
    run(*install, package(source), env=os.environ | places, cwd=tmp_path)
    shutil.rmtree(source)
    fresh.data.mkdir()

    def grigri(*words):
        empty_cache = {"GRIGRI_CACHE": str(tmp_path / "cache")}
        return run(tmp_path / "bin/grigri", *words, env=fresh.env | empty_cache, cwd=tmp_path)

    run(tools / "grigri/bin/python", "-W", "error::SyntaxWarning", "-c", IMPORT_EVERYTHING)
    grigri("pack", ROOT / "examples/proxy")
    grigri("deploy", ROOT / "examples/web")
    grigri("wait", "--timeout", "120s")
    assert fresh.unit("web/0")["workload-status"]["current"] == "active"
    assert Path(f"/proc/{fresh.controller_pid()}/cmdline").read_text().startswith(str(tools))
    assert grigri("ssh", "web/0", "echo inside") == "inside\n"
    grigri("create-backup")
    grigri("destroy-controller", "local", "--no-prompt", "--destroy-all-models")
    assert list(fresh.data.glob("controllers/*")) == []


def requirements(folder):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    clouds = [extras[name] for name in ("aws", "cloudsigma", "google", "maas", "postgresql")]
    file = folder / "requirements.txt"
    file.write_text("\n".join(itertools.chain(project["dependencies"], *clouds)))
    return file
