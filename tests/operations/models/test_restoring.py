import io
from unittest import mock

import pytest

from grigri.controller.daemon.restored_store import load_store, read_replaced
from grigri.controller.handlers.backups import write_backup
from grigri.domain.names import is_machine
from grigri.hosting.backup_archive import read_archive
from grigri.installer.undone import backed_up, undone
from grigri.operations.agents.leadership import CHECK_SECONDS, LEASE_SECONDS
from grigri.operations.models import restoring
from grigri.store.records.applications import Unit
from grigri.store.records.jobs import Job
from grigri.store.records.machines import Machine
from grigri.wire.agent import FinishTask, ReportUnits, SendLogs, StartTask, UnitProgress, Watch
from grigri.wire.applications import AddUnits, Refresh, RemoveUnits
from grigri.wire.backups import RestoreParams
from grigri.wire.hooks import (
    CommitHook,
    EnterRelation,
    HoldLeadership,
    HookWrites,
    LeaveRelation,
    ReadState,
)
from grigri.wire.secrets import ReadSecret, SecretChange
from grigri.wire.status import AwaitSettled, LogRecord, ReadLog
from grigri.wire.tasks import AwaitOperation, Exec
from tests.support.world import DB

pytestmark = pytest.mark.slow


def backup_of(world):
    write_backup(file := io.BytesIO(), world.database, b"key", 17070, "")
    return file.getvalue()


def restore_by_chance(world, backup, luck):
    """Over a store that was lost, with every random byte the same."""
    with mock.patch.object(restoring, "os", mock.Mock(urandom=lambda size: luck * size)):
        restore(world, backup, is_lost=True)


def restore(world, backup, *, is_lost=False):
    """Returns the new history's id."""
    manifest, _, pieces = read_archive(io.BytesIO(backup))
    replaced = {} if is_lost else read_replaced(world.database)
    load_store(world.database, manifest, pieces, RestoreParams("", "test"), replaced)
    return world.agent("0").call(Watch()).restored


@pytest.fixture
def pair(world):
    world.deploy(DB, num_units=2)
    world.settle()
    return world


def test_only_the_requests_of_the_new_history_count_whatever_their_numbers(pair):
    agent = pair.agent("0")
    agent.call(CommitHook("db/0", 50, HookWrites(state={"password": "old"})))
    backup, seen = backup_of(pair), agent.call(Watch()).revision
    first, history = (restore(pair, backup, is_lost=True) for _ in range(2))
    assert first != history
    for stale in (
        CommitHook("db/0", 51, HookWrites(state={"password": "stale"}), first),
        EnterRelation("db/0", 0, 0),
        LeaveRelation("db/0", 0, first),
        StartTask(2, first),
        FinishTask(2, "completed", history=first),
    ):
        assert "restored from a backup" in pair.refusal(stale, caller=agent.caller)
    agent.call(ReportUnits({"db/0": UnitProgress("idle", max(seen, history + 1000))}))
    with pair.engine.model(pair.uuid) as model:
        assert (unit := model.one(Unit, "db/0")).settled < unit.due
    agent.call(CommitHook("db/0", 1, HookWrites(state={"password": "new"}), history))
    assert agent.call(ReadState("db/0")) == {"password": "new"}


def test_a_leader_whose_lease_may_still_run_keeps_the_lead_until_it_is_silent(pair):
    backup = backup_of(pair)
    pair.agent("0").silent = True
    pair.advance(LEASE_SECONDS + CHECK_SECONDS)
    restore(pair, backup)
    assert pair.unit("db/1")["leader"] and "leader" not in pair.unit("db/0")
    pair.agent("0").silent, pair.agent("1").silent = False, True
    pair.agent("0").view = None
    pair.advance(LEASE_SECONDS + CHECK_SECONDS)
    assert pair.unit("db/0")["leader"]


def test_a_secrets_readers_hear_that_it_may_have_gone_back(pair):
    agent, name = pair.agent("0"), "a" * 20
    added = SecretChange("add", name, "db", {"key": "b25l"})
    agent.call(CommitHook("db/0", 50, HookWrites(secrets=(added,))))
    agent.call(ReadSecret("db/0", name))
    assert agent.call(Watch()).units["db/0"].secrets.notices == ()
    history = restore(pair, backup_of(pair))
    (notice,) = agent.call(Watch()).units["db/0"].secrets.notices
    assert (notice.kind, notice.serial) == ("secret-changed", history)


def test_whoever_follows_the_log_misses_no_line_of_the_new_history(pair):
    def log(*messages):
        pair.agent("0").call(SendLogs([LogRecord(1, "", "INFO", "", text) for text in messages]))

    backup = backup_of(pair)
    log("old", "old")
    cursor = pair.call(ReadLog()).cursor
    for luck in (b"\xff", b"\0"):  # The second history's id is the lower.
        restore_by_chance(pair, backup, luck)
        log("new", "newer", "newest")
        page = pair.call(ReadLog(after=cursor))
        assert [each.message for each in page.records] == ["new", "newer", "newest"]
        cursor = page.cursor


def test_a_client_that_awaits_a_forgotten_task_is_not_given_anothers(pair):
    backup = backup_of(pair)
    awaited = pair.call(Exec("true", units=("db/0",)))
    restore(pair, backup)
    pair.call(Exec("false", units=("db/0",)))
    assert "not found" in pair.refusal(AwaitOperation(awaited.id))


@pytest.mark.parametrize("counter", ["machine", "machine-0-lxd", "storage", "task"])
def test_restores_that_know_nothing_of_each_other_give_no_number_twice(pair, counter):
    def take():
        with pair.engine.model(pair.uuid, writes=True) as model:
            return model.next_number(counter)

    backup, given = backup_of(pair), [take(), take()]
    for _ in range(2):
        pair.now += 5
        restore_by_chance(pair, backup, b"\0")
        given += [take(), take()]
    assert given == sorted(set(given))
    assert is_machine(str(given[-1]))


def test_nobody_leads_until_a_lease_that_the_lost_store_gave_has_run_out(pair):
    def leases():
        return [pair.agent(each).call(HoldLeadership(f"db/{each}")) for each in "01"]

    backup = backup_of(pair)
    restore(pair, backup, is_lost=True)
    restore(pair, backup)  # The store that this replaces knows no more.
    pair.agent("0").view = pair.agent("1").view = None
    pair.advance(LEASE_SECONDS - 1)
    assert leases() == [0, 0]
    assert "waiting to elect a leader of db: a lease" in str(pair.call(AwaitSettled()))
    pair.advance(2)
    assert leases() == [LEASE_SECONDS, 0]
    assert not pair.call(AwaitSettled()).pending


def test_an_instance_whose_launch_the_backup_had_only_begun_gets_its_firewall_back(world):
    world.deploy(DB)
    world.settle()
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Machine, {"instance_id": None}, id="0")
    restore(world, backup_of(world))
    with world.engine.model(world.uuid) as model:
        assert model.get(Job, "firewall", "0") and model.get(Job, "profiles", "0")


def test_a_restore_can_say_what_it_undoes(pair):
    def contents():
        return backed_up(read_archive(io.BytesIO(backup_of(pair)))[2])[pair.uuid]

    then = contents()
    assert list(undone(then, then)) == []
    pair.call(Refresh("db", pair.upload(DB)))
    pair.call(RemoveUnits(("db/1",)))
    pair.call(AddUnits("db"))
    pair.settle()
    assert list(undone(contents(), then)) == [
        '"db" goes back from local:db-1 to local:db-0, and runs upgrade-charm',
        "it forgets the units db/2",
        "it gets back the removed units db/1",
        "it forgets the machines 2",
        "it gets back the removed machines 1",
    ]
