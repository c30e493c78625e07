import gzip
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from grigri.controller.daemon.restored_store import read_replaced
from grigri.controller.daemon.restoring import restore
from grigri.controller.data_directory import DataDirectory
from grigri.store.model import ModelTransaction
from grigri.store.records.applications import Unit
from grigri.wire.backups import RestoreParams

RELEASE = Path(__file__).parents[2] / "releases/0.1.0"


@pytest.mark.slow
def test_a_released_backup_starts_a_new_history_and_leaves_the_port_as_it_is(tmp_path):
    home = DataDirectory(shutil.copytree(RELEASE / "controller", tmp_path / "home"))
    home.store_file.write_bytes(gzip.decompress((home.folder / "controller.db.gz").read_bytes()))
    home.save(replace(home.settings, port=12345))
    with closing(home.database()) as database:
        before = read_replaced(database)
    assert any(model.leaders for model in before.values())

    restored = restore(home, RestoreParams(str(RELEASE / "backup.tar.gz"), "local"), None)
    assert {each.rpartition(":")[2] for each in restored.api_endpoints} == {"12345"}
    with closing(home.database()) as database, database.read() as session:
        for uuid, replaced in before.items():
            model = ModelTransaction(session, uuid)
            assert model.record.restored > replaced.revision
            assert not any(model.pluck(Unit, lambda u: u.sequence))
