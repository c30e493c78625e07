"""`charm-libs`, from the stand-in for Charmhub and from a folder."""

from unittest.mock import Mock

import pytest

from grigri.charms.build.builder import pack
from grigri.domain.errors import GrigriError
from tests.support.charm_files import METADATA, contents, write_folder, zipped
from tests.support.charmhub import charmhub

PATH = "lib/charms/my_db/v1/client.py"


@pytest.fixture
def library(tmp_path):
    def library(store, version="'1'", name="my_db.client", files=()):
        project = f"{METADATA}charm-libs: [{{lib: {name}, version: {version}}}]"
        folder = write_folder(tmp_path / "c", {"charmcraft.yaml": project, **dict(files)})
        options = {"progress": id, "store_url": lambda: str(store)}
        [archive] = pack(folder, output=tmp_path, cache=tmp_path / "cache", **options)
        return contents(archive)[PATH].decode()

    return library


@pytest.fixture
def hub():
    with charmhub() as hub:
        for api, patch in ((1, 2), (1, 10), (2, 1)):
            hub.publish_library("my-db", "client", api, patch, f"# {api}.{patch}")
        yield hub


def test_the_declared_version_is_packed_and_the_source_is_unchanged(library, hub, tmp_path):
    assert [library(hub.url, each) for each in ("'1'", "'1.2'")] == ["# 1.10", "# 1.2"]
    assert not (tmp_path / "c/lib").exists()
    hub.canned = (500, "")
    assert library(hub.url, "'1.2'") == "# 1.2"


def test_the_newest_patch_is_asked_for_again_each_day(library, hub, monkeypatch):
    assert library(hub.url) == "# 1.10"
    hub.publish_library("my-db", "client", 1, 11, "# 1.11")
    monkeypatch.setattr(
        "grigri.charms.build.libraries.time", Mock(strftime=lambda _: "another day")
    )
    assert library(hub.url) == "# 1.11"


def test_a_library_in_the_source_is_kept(library):
    assert library("http://127.0.0.1:9", "'1.2'", files={PATH: "mine"}) == "mine"


def test_an_offline_store_has_libraries_in_charms_and_in_its_own_lib(library, tmp_path):
    charm = zipped({PATH: "LIBPATCH = 3"}).getvalue()
    store = write_folder(tmp_path / "store", {"my-db_r1.charm": charm, PATH: "LIBPATCH = 4"})
    assert [library(store, each) for each in ("'1'", "'1.3'")] == ["LIBPATCH = 4", "LIBPATCH = 3"]
    with pytest.raises(GrigriError, match=f"has only patch 4; put it there as {PATH}"):
        library(store, "'1.5'")


@pytest.mark.parametrize(
    ("name", "version", "message"),
    [
        ("my-db.client", "'3'", 'library "my-db.client 3": the store has none'),
        ("my-db.client", "1.10", "invalid version"),
        ("../x.client", "'1'", "invalid name"),
    ],
)
def test_a_library_that_cannot_be_had_stops_the_build(
    library, hub, tmp_path, name, version, message
):
    with pytest.raises(GrigriError, match=message):
        library(hub.url, version, name)
    assert not list(tmp_path.glob("*.charm"))


def test_a_server_that_is_no_store_is_named(library, hub):
    hub.canned = (200, "<html>")
    with pytest.raises(GrigriError, match="does not answer as Charmhub does"):
        library(hub.url)
