"""A folder that cannot be renamed, as one that a snapshot has frozen, is moved all the same."""

import tempfile
from pathlib import Path

from grigri.agent.storage.devices import move_folder


def test_a_folder_moves_to_another_filesystem_with_its_modes(tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "key").touch(0o600)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        assert Path(other).stat().st_dev != home.stat().st_dev
        move_folder(home, Path(other))
        assert Path(other, "key").stat().st_mode & 0o777 == 0o600
    assert not home.exists()
