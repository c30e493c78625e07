import io
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa

from grigri.store.blobs import delete_unused_blobs, read_blob, save_blob
from grigri.store.records.applications import Application, Unit
from grigri.store.records.charms import Blob
from grigri.store.records.logs import LogEntry
from grigri.store.records.machines import Machine
from grigri.wire.models import AddModel
from tests.support.world import DB, PLAIN


def revision(world):
    with world.engine.model(world.uuid) as model:
        return model.revision


def test_a_block_that_raises_leaves_nothing_and_wakes_nobody(world):
    before, heard = world.dump(), []
    world.database.feed.listen(heard.append)
    with pytest.raises(KeyError), world.engine.model(world.uuid, writes=True) as model:
        model.next_number("machine")
        model.change_model(life="dying")
        raise KeyError
    assert (world.dump(), heard) == (before, [])


def test_a_unit_without_a_machine_cannot_be_stored(world):
    world.deploy(PLAIN)
    with pytest.raises(sa.exc.IntegrityError), world.engine.model(world.uuid, writes=True) as model:
        model.insert(replace(model.unit("plain/0"), name="plain/1", machine="7"))
    with pytest.raises(sa.exc.IntegrityError), world.engine.model(world.uuid, writes=True) as model:
        model.delete(model.machine("0"))


def test_a_model_sees_only_its_own_rows(world):
    world.deploy(PLAIN)
    other = world.call(AddModel("other")).model.uuid
    with world.engine.model(other, writes=True) as model:
        assert model.find(Unit) == []
        model.update_where(Application, {"life": "dying"})
        model.delete_where(Unit)
    assert "life" not in world.status()["applications"]["plain"]
    assert world.unit("plain/0")


def test_a_change_raises_the_revision_once_and_a_log_line_does_not(world):
    before = revision(world)
    world.deploy(PLAIN, num_units=3)
    with world.engine.model(world.uuid, writes=True) as model:
        model.insert(LogEntry(1, 0, "machine-0", 2, "module", "text"))
    assert revision(world) == before + 1


def test_only_the_machines_of_woken_units_are_announced(world):
    world.deploy(PLAIN, num_units=2)
    world.deploy(DB)
    heard = []
    world.database.feed.listen(heard.append)
    with world.engine.model(world.uuid, writes=True) as model:
        model.wake_application("plain")
    assert [change.machines for change in heard] == [{"0", "1"}]


def test_writers_to_one_model_take_turns(world):
    def take(_):
        with world.engine.model(world.uuid, writes=True) as model:
            return model.next_number("shared")

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(take, range(60))) == list(range(60))


def test_a_reader_sees_one_snapshot(world):
    with world.engine.model(world.uuid) as model:
        assert model.count(Machine) == 0
        world.deploy(PLAIN)
        assert model.count(Machine) == 0


@pytest.mark.parametrize("text", ["a\0b", "'; DROP TABLE units; --", "ünï ✓ 😀", "%_\\"])
def test_any_text_is_stored_as_text(world, text):
    world.deploy(PLAIN)
    with world.engine.model(world.uuid, writes=True) as model:
        model.update(model.application("plain"), settings={"note": text}, workload_version=text)
        assert model.find(Machine, id=text) == []
        stored = model.application("plain")
    assert stored.settings == {"note": text}
    assert stored.workload_version == text.replace("\0", "\ufffd")


def test_a_blob_of_many_chunks_reads_back_whole(world):
    content = os.urandom(5 * 1024 * 1024)
    blob = Blob("digest", len(content), world.now)
    save_blob(world.database, blob, io.BytesIO(content))
    assert b"".join(read_blob(world.database, blob)) == content


def test_only_blobs_that_nothing_uses_are_deleted(world):
    world.deploy(PLAIN)
    world.upload(DB)
    with world.engine.controller(writes=True) as scope:
        delete_unused_blobs(scope, uploaded_before=world.now + 1)
        assert [blob.charm.name for blob in scope.find(Blob)] == ["plain"]


def test_pluck_reads_the_fields_that_its_function_names_and_refuses_to_compute(world):
    world.deploy(PLAIN)
    with world.engine.model(world.uuid) as model:
        assert model.pluck(Unit, lambda u: u.name) == ["plain/0"]
        assert model.pluck(Unit, lambda u: (u.machine, u.ports)) == [("0", ())]
        for computed in (lambda u: u.due + 1, lambda u: u.principal or u.name):
            with pytest.raises(TypeError):
                model.pluck(Unit, computed)
