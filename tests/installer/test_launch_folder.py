"""What a client knows of a controller's machine goes only with that machine."""

import pytest

from grigri.client import ClientFiles
from grigri.domain.cloud import CloudSpec
from grigri.hosting.bootstrap_machine import LaunchIntent
from grigri.installer.launch_folder import LaunchFolder
from grigri.installer.restoring import decommission
from tests.support.cli import Grigri


@pytest.fixture
def folder(tmp_path):
    folder = LaunchFolder(ClientFiles(str(tmp_path / "data")), "prod")
    folder.commit(
        LaunchIntent(CloudSpec("rack", "lxd", endpoint="https://127.0.0.1:1"), "a", "b", "c")
    )
    assert folder.is_leftover()
    folder.finish()
    return folder


def test_bootstrap_spares_a_controller_that_the_clients_files_have_lost(folder, tmp_path):
    grigri = Grigri(tmp_path / "data", tmp_path / "cache")
    assert "already exists" in grigri.refused("bootstrap", "local", "prod")
    assert folder.intent()


def test_a_decommissioned_controllers_key_is_kept(folder, tmp_path):
    decommission(folder.files, "prod", "heir")
    assert not folder.files.is_launched("prod")
    assert list(tmp_path.glob("data/retired/prod-*/intent.json"))
