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
import os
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

class Moon(Mine):
    def check(self, wish):
        told = self.spec.region, self.spec.credential["key"], wish.settings["orbit"]
        return [" ".join([*told, os.environ["MOON_PHASE"]])]
"""
DESCRIBED = """
import os
from grigri.clouds.protocol import (
    CloudDefinition, Credential, CredentialForm, Descriptor, FoundCredential, Invalid, Region,
    StorageProvider,
)

def find(warn):
    yield FoundCredential("moon key", Credential("me", "key", {"key": os.environ["MOON_KEY"]}))

def check_pool(attributes):
    if attributes.keys() - {"depth"}:
        raise Invalid("a crater has only a depth")

MOON = Descriptor(
    "my_clouds.providers:Moon",
    public_clouds=(CloudDefinition("luna", "moon", (Region("near"), Region("far"))),),
    credential_forms={"key": CredentialForm(("key",))},
    find_credentials=find,
    settings={"orbit": "How high machines fly"},
    environment=("MOON_PHASE",),
    storage=StorageProvider("crater", pools={"deep": {"depth": "9"}}, check_pool=check_pool),
)
"""
ENTRY_POINTS = """
[grigri.clouds]
openstack = my_clouds.providers:Mine
broken = my_clouds.providers:Gone
[grigri.providers]
moon = my_clouds:MOON
mars = my_clouds:GONE
"""
ABOUT = {
    "METADATA": "Metadata-Version: 2.1\nName: my-clouds\nVersion: 1\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": ENTRY_POINTS,
    "RECORD": "",
}


@pytest.fixture
def grigri(tmp_path, cache, monkeypatch):
    with zipfile.ZipFile(wheel := tmp_path / "my_clouds-1-py3-none-any.whl", "w") as archive:
        archive.writestr("my_clouds/__init__.py", DESCRIBED)
        archive.writestr("my_clouds/providers.py", SOURCE)
        for name, text in ABOUT.items():
            archive.writestr(f"my_clouds-1.dist-info/{name}", text)
    where = ["--python", sys.executable, "--target", tmp_path / "site", "--no-index", "--no-cache"]
    subprocess.run([find_uv_bin(), "pip", "install", "--quiet", *where, wheel], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("MOON_KEY", "cheese")
    monkeypatch.setenv("MOON_PHASE", "full")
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


def test_a_descriptor_brings_regions_credentials_settings_and_storage(grigri, tmp_path):
    assert grigri("regions", "luna", "--client").split()[-2:] == ["near", "far"]
    assert "no credential" in grigri.refused("bootstrap", "luna", "--here")
    wrong = {"credentials": {"luna": {"me": {"auth-type": "key", "door": "1"}}}}
    (file := tmp_path / "given.yaml").write_text(json.dumps(wrong))
    assert "exactly key" in grigri.refused("add-credential", "luna", "-f", file, "--client")
    file.write_text(json.dumps({"clouds": {"red": {"type": "mars"}}}))
    assert '"mars" is broken' in grigri.refused("add-cloud", "red", file)
    grigri("autoload-credentials", "moon", "--client", stdin="1\n\nq\n")

    grigri("bootstrap", "luna/far", "--here", "--add-model", "web", "--config", "orbit=high")
    grigri("model-config", "orbit=low")
    assert "far cheese low full" in grigri.run("add-machine", "--constraints", "image-id=1").stderr
    assert grigri.json("storage-pools")["deep"] == {"provider": "crater", "attrs": {"depth": "9"}}
    assert "only a depth" in grigri.refused("create-storage-pool", "wide", "crater", "width=3")
