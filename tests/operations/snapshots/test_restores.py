import msgspec
import pytest
import sqlalchemy as sa

from grigri.operations.applications.charms import UNUSED_SECONDS
from grigri.operations.models.pruning import prune
from grigri.store import migrations, model_rows
from grigri.store.records.charms import Blob
from grigri.store.records.logs import StatusEvent
from grigri.store.records.machines import RetiredToken
from grigri.store.records.relations import Side
from grigri.store.records.snapshots import Snapshot, SnapshotPiece
from grigri.store.tables import _tables as records
from grigri.wire.access import ReadAuditLog
from grigri.wire.agent import SendLogs, Watch
from grigri.wire.applications import AddUnits, RemoveApplications, RemoveRelation, SetConfig
from grigri.wire.change_history import ReadHistory
from grigri.wire.changes import AwaitChange
from grigri.wire.hooks import CommitHook, HookWrites, ReadState, SetStatus
from grigri.wire.machines import AddMachines, Audit, StartMachines, StopMachines
from grigri.wire.model_snapshots import (
    CreateSnapshot,
    ListSnapshots,
    RemoveSnapshot,
    RestoreSnapshot,
)
from grigri.wire.models import AddModel, DestroyModel, GetModelConfig, SetModelConfig, ShowModel
from grigri.wire.secrets import AddSecret, GrantSecret, ReadSecret, RevealSecret, UpdateSecret
from grigri.wire.status import LogRecord, ReadLog, Status
from tests.support.simulated_snapshots import finish, state_of
from tests.support.world import PLAIN

UNITS = ("db/0", "db/1", "web/0", "plain/0")


def change_much(world):
    world.call(SetConfig("plain", {"size": 9}))
    world.call(RemoveRelation(("web", "db")))
    world.call(RemoveApplications(("web",)))
    world.call(AddUnits("db"))
    world.settle()


def destroy(world):
    world.call(DestroyModel())
    world.settle()
    assert not world.cloud.running


def test_a_restore_brings_back_every_row_and_instance_and_releases_what_was_added(world, disks):
    world.call(AddSecret("key", {"value": "b2xk"}))
    world.agent("0").commit("db/0", HookWrites(state={"mark": "old"}))
    assert finish(world, CreateSnapshot("base")) == ""
    saved, instances = state_of(world), dict(world.cloud.running)
    world.call(UpdateSecret("key", {"value": "bmV3"}))
    world.call(SetModelConfig({"update-status-hook-interval": "9m"}))
    world.agent("0").commit("db/0", HookWrites(state={"mark": "new"}))
    change_much(world)

    assert world.call(RestoreSnapshot("base")).notes == ("will remove machine 3, added since",)
    world.settle()
    assert (state_of(world), world.cloud.running) == (saved, instances)
    assert world.call(RevealSecret("key")).content == {"value": "b2xk"}
    assert world.call(GetModelConfig())["update-status-hook-interval"].value == "5m"
    assert world.progress().pending == world.progress().failures == ()
    world.agent("0").commit("db/0", HookWrites(state={"more": "1"}))
    assert world.agent("0").call(ReadState("db/0")) == {"mark": "old", "more": "1"}
    world.advance(120)
    assert world.call(Audit()).findings == []
    assert disks.collections


def test_units_run_only_start_and_keep_their_leader(world, disks):
    uri = world.call(AddSecret("key", {"value": "b2xk"}))
    world.call(GrantSecret("key", ("plain",)))
    world.call(SetConfig("plain", {"note": uri}))
    world.agent("0").call(ReadSecret("plain/0", uri.rpartition(":")[2]))
    world.settle()
    for request in (CreateSnapshot("base"), RestoreSnapshot("base"), RestoreSnapshot("base")):
        world.hooks.clear()
        world.call(request)
        assert world.progress().pending
        world.settle()
        assert {unit: world.hook_names(unit) for unit in UNITS} == {u: ["start"] for u in UNITS}
        assert world.unit("db/0")["leader"]
        assert not world.progress().pending


def test_the_model_is_unsettled_until_every_machine_has_booted(world, disks):
    world.call(AddMachines())
    world.settle()
    finish(world, CreateSnapshot("base"))
    for agent in world.agents.values():
        agent.silent = True
    finish(world, RestoreSnapshot("base"))
    assert "machine 3: starting: waiting for its agent" in world.progress().pending
    assert len(world.progress().pending) == 4 + len(UNITS)


def test_a_destroyed_model_comes_back_with_its_uuid_and_its_charms(world, disks):
    finish(world, CreateSnapshot("base"))
    saved, instances = state_of(world), dict(world.cloud.running)
    world.call(AddMachines())
    destroy(world)
    world.now += UNUSED_SECONDS + 1
    with world.engine.model(world.registration.models["controller"], writes=True) as model:
        prune(model, "")
    assert [(s.model, s.model_exists) for s in world.call(ListSnapshots("default"))] == [
        ("admin/default", False)
    ]
    assert finish(world, RestoreSnapshot("base")) == ""
    world.advance(120)
    assert world.call(ShowModel()).uuid == world.uuid
    assert (state_of(world), world.cloud.running) == (saved, instances)
    assert world.call(AddMachines()).names == ("4",)
    requests = [each.request for each in world.call(ReadHistory())]
    assert "create-snapshot" in requests
    assert requests[-2:] == ["restore-snapshot", "add-machines"]
    with world.engine.controller() as scope:
        assert not scope.exists(RetiredToken, token=[i.token for i in instances.values()])


def test_removing_a_snapshot_frees_its_disks_and_its_charms(world, disks):
    finish(world, CreateSnapshot("base"))
    destroy(world)
    assert finish(world, RemoveSnapshot("base")) == ""
    assert (world.call(ListSnapshots()), disks.saved) == ([], {})
    world.now += UNUSED_SECONDS + 1
    with world.engine.model(world.registration.models["controller"], writes=True) as model:
        prune(model, "")
        assert not model.exists(Blob)
        assert not model.exists(SnapshotPiece)


def test_a_later_snapshot_is_restored_after_an_earlier_one(world, disks):
    finish(world, CreateSnapshot("first"))
    first = state_of(world)
    change_much(world)
    finish(world, CreateSnapshot("second"))
    second = state_of(world)
    for name, expected in (("first", first), ("second", second), ("first", first)):
        finish(world, RestoreSnapshot(name))
        world.advance(70)
        assert state_of(world) == expected
        assert len(world.cloud.running) == 3


def test_a_stopped_machine_is_as_it_was_at_the_snapshot(world, disks):
    world.call(StopMachines(("1",)))
    world.advance(2)
    finish(world, CreateSnapshot("base"))
    world.call(StartMachines(("1",)))
    world.call(StopMachines(("2",)))
    world.advance(2)
    finish(world, RestoreSnapshot("base"))
    world.advance(70)
    states = [world.machine(name)["juju-status"]["current"] for name in "012"]
    assert states == ["started", "stopped", "started"]


def test_what_clients_follow_never_goes_back(world, disks):
    finish(world, CreateSnapshot("base"))
    change_much(world)
    agent = world.agent("0")
    agent.call(SendLogs([LogRecord(world.now, "machine-0", "INFO", "test", "before")]))
    view, cursor = agent.call(Watch()), world.call(ReadLog()).cursor
    history = world.call(ReadHistory())
    finish(world, RestoreSnapshot("base"))

    assert world.call(AwaitChange(view.revision))
    assert agent.call(Watch()).restored > view.revision
    stale = CommitHook("db/0", 99, HookWrites(state={"a": "b"}), view.restored)
    assert "restored" in world.refusal(stale, caller=agent.caller)
    agent.call(SendLogs([LogRecord(world.now, "machine-0", "INFO", "test", "after")]))
    for after, expected in ((cursor, ["after"]), (0, ["before", "after"])):
        page = world.call(ReadLog(after, include_modules=("test",)))
        assert [each.message for each in page.records] == expected
    *earlier, last = world.call(ReadHistory())
    assert earlier == history
    assert (last.user, last.changes[1:]) == ("admin", ("remove machine 3",))
    assert world.call(AddUnits("db")).names == ("db/2",)
    assert world.unit("db/2")["machine"] == "4"


def test_the_audit_log_and_the_status_log_tell_of_a_restore(world, disks):
    world.agent("0").call(SetStatus("db/0", "active", "saved"))
    finish(world, CreateSnapshot("base"))
    world.agent("0").call(SetStatus("db/0", "blocked", "later"))
    finish(world, RestoreSnapshot("base"))
    assert world.call(ReadAuditLog(model="admin/default"))[-1].request == "restore-snapshot"
    with world.engine.model(world.uuid) as model:
        events = model.find(StatusEvent, entity="db/0", kind="workload")
    assert [e.message for e in sorted(events, key=lambda e: e.id)] == ["saved", "later", "saved"]


def test_another_model_is_not_disturbed(world, disks):
    world.call(AddModel("other"))
    finish(world, CreateSnapshot("base"))
    world.call(RestoreSnapshot("base"))
    world.call(AddMachines(), model="other")
    world.settle()
    before = world.call(Status(), model="other")
    assert before["machines"]["0"]["juju-status"]["current"] == "started"
    finish(world, RestoreSnapshot("base"))
    assert world.call(Status(), model="other") == before


def test_every_table_of_a_model_is_saved_and_nothing_is_unsealed(world, disks):
    in_model = {each.table.name for each in records.values() if each.in_model}
    assert {table.name for table in model_rows._tables()} == {"models", *in_model}
    world.deploy(PLAIN, name="more", config={"note": "hunter2"})
    world.settle()
    finish(world, CreateSnapshot("base"))
    with world.engine.controller() as scope:
        pieces = scope.find(SnapshotPiece)
    assert any(b"more/0" in piece.data for piece in pieces)
    assert not any(b"hunter2" in piece.data for piece in pieces)


@pytest.mark.slow
def test_a_snapshot_of_an_earlier_store_format_is_migrated(world, disks):
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Side, {"changed": 0})  # That format did not keep it.
    finish(world, CreateSnapshot("base"))
    saved = state_of(world)
    with sa.create_engine("sqlite://").begin() as connection:
        migrations.create(connection, "0022")
        (old := sa.MetaData()).reflect(connection)
    with world.engine.controller(writes=True) as scope:
        scope.update_where(Snapshot, {"store_format": "0022"})
        for piece in scope.find(SnapshotPiece):
            names, rows = msgspec.msgpack.decode(piece.data)
            kept = [n for n, name in enumerate(names) if name in old.tables[piece.source].c]
            columns, *values = ([row[n] for n in kept] for row in (names, *rows))
            scope.update(piece, data=msgspec.msgpack.encode((columns, values)))
    change_much(world)
    assert finish(world, RestoreSnapshot("base")) == ""
    assert state_of(world) == saved
