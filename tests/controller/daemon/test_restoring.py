import gzip
import os
import shutil
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from grigri.controller.daemon.restored_store import read_replaced
from grigri.controller.daemon.restoring import restore
from grigri.controller.data_directory import DataDirectory
from grigri.installer.backups import read_backup
from grigri.store.model import ModelTransaction
from grigri.store.records.applications import Unit
from grigri.wire.backups import RestoreParams

RELEASE = Path(__file__).parents[2] / "releases/0.1.0"
BACKUP = RestoreParams(str(RELEASE / "backup.tar.gz"), "local")

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path):
    home = DataDirectory(shutil.copytree(RELEASE / "controller", tmp_path / "home"))
    home.store_file.write_bytes(gzip.decompress((home.folder / "controller.db.gz").read_bytes()))
    return home


def files_of(home):
    return {str(each.relative_to(home.folder)) for each in home.folder.rglob("*") if each.is_file()}


def left_by_kills(home, copies):
    """Restore, and copy the folder as a kill would leave it, wherever its list of files differs."""
    left = {}

    def copying_first(call):
        def step(*arguments, **options):
            if (files := frozenset(files_of(home))) not in left:
                left[files] = DataDirectory(shutil.copytree(home.folder, copies / str(len(left))))
            return call(*arguments, **options)

        return step

    with ExitStack() as stack:
        for name in ("fsync", "rename", "replace", "unlink"):
            stack.enter_context(mock.patch.object(os, name, copying_first(getattr(os, name))))
        restore(home, BACKUP, None)
    return left.values()


def test_a_restore_that_is_killed_at_any_step_is_finished_by_the_next(home, tmp_path):
    with closing(home.database()) as database:
        before = read_replaced(database)
    killed = left_by_kills(home, tmp_path / "killed")
    assert any(list(each.folder.glob("backups/.*.part")) for each in killed)
    assert any(not each.store_file.exists() for each in killed)
    for each in killed:
        each.delete_unfinished()  # as every subcommand does first
        assert restore(each, BACKUP, None).warnings == []
        kept = {name for name in files_of(each) if name.startswith("backups/juju-backup-")}
        assert files_of(each) - kept <= files_of(home)
        assert kept and all(read_backup(each.folder / name).models for name in kept)
        with closing(each.database()) as database, database.read() as session:
            for uuid, replaced in before.items():
                assert ModelTransaction(session, uuid).record.restored > replaced.revision


def test_a_released_backup_starts_a_new_history_and_leaves_the_port_as_it_is(home):
    home.save(replace(home.settings, port=12345))
    with closing(home.database()) as database:
        before = read_replaced(database)
    assert any(model.leaders for model in before.values())

    restored = restore(home, BACKUP, None)
    assert {each.rpartition(":")[2] for each in restored.api_endpoints} == {"12345"}
    with closing(home.database()) as database, database.read() as session:
        for uuid, replaced in before.items():
            model = ModelTransaction(session, uuid)
            assert model.record.restored > replaced.revision
            assert not any(model.pluck(Unit, lambda u: u.sequence))
