"""What is uploaded for a type of cloud. No package index is asked."""

import io
import re
import subprocess
import sys
import tarfile

import pytest

from grigri.charms.build.python.venv import Interpreter
from grigri.charms.tree import Entry
from grigri.installer import controller_software

PYTHON = Interpreter("3.12", "amd64")


@pytest.fixture
def fetched(monkeypatch):
    """The requirements that uv would have been given."""
    lines = []
    monkeypatch.setattr(
        controller_software, "venv_files", lambda needed, *_: lines.extend(needed.packages) or {}
    )
    return lines


@pytest.mark.parametrize(
    ("cloud_type", "sdks"), [("ec2", {"boto3"}), ("maas", {"oauthlib"}), ("lxd", set())]
)
def test_only_the_clouds_own_sdk_is_fetched(fetched, cloud_type, sdks):
    controller_software.fetch_dependencies(PYTHON, cloud_type, print)
    names = {re.split("[<>]", line)[0] for line in fetched}
    assert "sqlalchemy" in names and not names & {"uv", "watchfiles"}
    assert names & {"boto3", "oauthlib", "google-auth"} == sdks


@pytest.mark.slow
def test_a_plug_in_goes_with_its_entry_point_and_dependencies(fetched, tmp_path, monkeypatch):
    info = tmp_path / "site/grigri_moon-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: grigri-moon\nRequires-Dist: grigri\nRequires-Dist: sdk\n")
    (info / "entry_points.txt").write_text("[grigri.clouds]\nmoon = grigri_moon:NAME\n")
    (info.parent / "grigri_moon.py").write_text("NAME = 'crater'")
    monkeypatch.syspath_prepend(info.parent)
    packed = controller_software.pack_software(PYTHON, "moon", print)
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(tmp_path / "lib", filter="data")
    code = "from grigri.clouds.registry import *; print(find_plug_in('moon').load())"
    loaded = subprocess.check_output([sys.executable, "-Sc", code], cwd=tmp_path / "lib", text=True)
    assert loaded == "crater\n" and "sdk" in fetched and "grigri" not in fetched


def test_the_dependencies_go_with_their_bytecode(monkeypatch):
    compiled = {"venv/a/__pycache__/b.cpython-311.pyc": Entry.of_bytes(b"code")}
    monkeypatch.setattr(controller_software, "venv_files", lambda *_: compiled)
    packed = io.BytesIO(controller_software.pack_software(PYTHON, "lxd", print))
    with tarfile.open(fileobj=packed) as archive:
        bytecode = [name for name in archive.getnames() if name.endswith(".pyc")]
    assert bytecode == ["a/__pycache__/b.cpython-311.pyc"]
