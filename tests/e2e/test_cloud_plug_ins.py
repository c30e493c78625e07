"""A provider in another package, installed from its wheel and used through the command line."""

import json
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from tests.support.cli import Grigri
from tests.support.waiting import eventually

SOURCE = """
from libcloud.compute.drivers.dummy import DummyNodeDriver
from grigri.clouds.libcloud_base import LibcloudCloud

class Driver(DummyNodeDriver):
    def create_node(self, name, size, image, ex_userdata):
        node = super().create_node(name, size, image)
        node.name = name
        return node

DRIVER = Driver(0)

class Mine(LibcloudCloud):
    def connect(self):
        return DRIVER
"""
ABOUT = {
    "METADATA": "Metadata-Version: 2.1\nName: my-clouds\nVersion: 1\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[grigri.clouds]\nopenstack = my_clouds:Mine\nbroken = my_clouds:Gone\n",
    "RECORD": "",
}


@pytest.fixture
def grigri(tmp_path, cache, monkeypatch):
    with zipfile.ZipFile(wheel := tmp_path / "my_clouds-1-py3-none-any.whl", "w") as archive:
        archive.writestr("my_clouds.py", SOURCE)
        for name, text in ABOUT.items():
            archive.writestr(f"my_clouds-1.dist-info/{name}", text)
    where = ["--python", sys.executable, "--target", tmp_path / "site", "--no-index", "--no-cache"]
    subprocess.run([find_uv_bin(), "pip", "install", "--quiet", *where, wheel], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    command = Grigri(tmp_path / "data", cache)
    yield command
    command.kill_controllers()


def test_a_plug_in_serves_its_type_and_a_broken_one_is_named(grigri, tmp_path):
    clouds = {"mine": {"type": "openstack"}, "other": {"type": "broken"}}
    (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": clouds}))
    for name in clouds:
        grigri("add-cloud", name, tmp_path / "clouds.yaml")
    error = grigri.refused("bootstrap", "other", "--here")
    assert '"broken" is broken: AttributeError' in error and "my-clouds" in error

    grigri("bootstrap", "mine", "--here", "--add-model", "web")
    grigri("add-machine", "--constraints", "image-id=1")
    eventually(lambda: grigri.status()["machines"]["0"]["instance-id"] == "3")
