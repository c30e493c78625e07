import json
import subprocess

import pytest

from grigri import JUJU_VERSION
from tests.support.charm_files import METADATA, write_folder

PLATFORMS = "platforms: {ubuntu@22.04:amd64: , ubuntu@24.04:amd64: }\n"


@pytest.fixture
def call(run, tmp_path, monkeypatch):
    def call(program, *line):
        command = [tmp_path / "it's here" / program, *line]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    monkeypatch.setenv("GRIGRI_CACHE", str(tmp_path / "cache"))
    write_folder(tmp_path, {"demo/charmcraft.yaml": METADATA + PLATFORMS, "json.py": "1 / 0"})
    assert run("juju-shim", tmp_path / "it's here", "--charmcraft").code == 0
    return call


def test_the_shim_reports_jujus_version_whatever_its_folder_holds(call):
    assert call("juju", "--version").stdout.startswith(f"{JUJU_VERSION}-genericlinux-")
    details = json.loads(call("juju", "version", "--all", "--format=json").stdout)
    assert details["version"].startswith(JUJU_VERSION)


def test_only_a_shim_is_overwritten(run, tmp_path):
    assert [run("juju-shim", tmp_path).code for _ in range(2)] == [0, 0]
    (tmp_path / "juju").write_text("the real one")
    assert "another file has that name" in run("juju-shim", tmp_path, "--charmcraft").err
    assert (tmp_path / "juju").read_text() == "the real one"
    assert not (tmp_path / "charmcraft").exists()


def test_charmcraft_packs_the_platform_asked_for(call, tmp_path):
    done = call("charmcraft", "pack", "-p", "demo", "--platform", "ubuntu@22.04:amd64")
    assert done.stderr == "Packed demo_ubuntu@22.04-amd64.charm\n"
    assert [file.name for file in tmp_path.glob("*.charm")] == ["demo_ubuntu@22.04-amd64.charm"]
    done = call("charmcraft", "pack", "-p", "demo", "-o", "out", "--bases-index=1", "--format=json")
    assert json.loads(done.stdout) == {"charms": ["out/demo_ubuntu@24.04-amd64.charm"]}


def test_so_does_pack(call, run, tmp_path):
    done = run("pack", tmp_path / "demo", "-o", tmp_path, "--platform", "ubuntu@24.04:amd64")
    assert done.out == f"{tmp_path}/demo_ubuntu@24.04-amd64.charm\n"
    assert "it has ubuntu@22.04-amd64" in run("pack", tmp_path / "demo", "--platform", "x").err


def test_charmcraft_fetches_libraries_into_the_source(call, tmp_path, monkeypatch):
    library = "lib/charms/db/v0/client.py"
    declared = METADATA + "charm-libs: [{lib: db.client, version: '0'}]"
    write_folder(tmp_path, {f"store/{library}": "new", f"demo/{library}": "old"})
    write_folder(tmp_path, {"demo/charmcraft.yaml": declared})
    monkeypatch.setenv("CHARMHUB_URL", str(tmp_path / "store"))
    assert call("charmcraft", "fetch-libs", "-p", "demo").stderr == "Fetched db.client 0\n"
    assert (tmp_path / "demo" / library).read_text() == "new"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("upload x.charm", 'grigri does not support charmcraft\'s "upload"'),
        ("pack --use-lxd", "grigri does not support charmcraft's option --use-lxd"),
        ("pack -p demo --platform s390x", 'the charm has no platform "s390x"'),
    ],
)
def test_charmcraft_refuses_the_rest_by_name(call, line, cause):
    done = call("charmcraft", *line.split())
    assert done.returncode != 0
    assert done.stderr.startswith(f"ERROR {cause}")
