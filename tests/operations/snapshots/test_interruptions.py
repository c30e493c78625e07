"""Kills, failures and backups, at each step of a snapshot's jobs."""

import io
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import pytest

from grigri.clouds.protocol import PermanentFailure
from grigri.clouds.snapshots import Drift
from grigri.controller.daemon.restored_store import load_store, read_replaced
from grigri.controller.handlers.backups import write_backup
from grigri.controller.workers.comparison import compare
from grigri.controller.workers.instance_poller import observe, poll_instances
from grigri.controller.workers.job_queue import DueJob, due_jobs, startable
from grigri.controller.workers.timekeeper import Timekeeper
from grigri.hosting.backup_archive import read_archive
from grigri.operations.agents.reports import ask_units_to_report
from grigri.operations.snapshots.steps import DRAIN_SECONDS
from grigri.store.records.controller import CloudBinding
from grigri.store.records.jobs import Job
from grigri.store.records.machines import RetiredToken
from grigri.store.records.models import Model
from grigri.store.records.snapshots import Snapshot
from grigri.store.records.storage import RetiredVolume
from grigri.wire.applications import AddUnits, SetConfig
from grigri.wire.backups import RestoreParams
from grigri.wire.hooks import HookWrites
from grigri.wire.machines import AddMachines
from grigri.wire.model_snapshots import (
    AwaitSnapshot,
    CreateSnapshot,
    ListSnapshots,
    RemoveSnapshot,
    RestoreSnapshot,
)
from grigri.wire.models import DestroyModel, FindModels
from tests.support.simulated_cloud import Crash
from tests.support.simulated_snapshots import finish, state_of

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


def site_of(world):
    with world.engine.controller() as scope:
        return scope.find(CloudBinding)[0].name


def poll(world):
    poll_instances(world.engine, world.registration.models["controller"], site_of(world))


def states(world):
    return {each.name: each.state for each in world.call(ListSnapshots())}


def fail_at(disks, step, error):
    def at_step(name):
        if name == step:
            raise error

    disks.at_step = at_step


def start_again(world):
    """What a node does to each model when it starts."""
    with world.engine.controller(writes=True) as scope:
        for uuid in scope.pluck(Model, lambda m: m.uuid):
            ask_units_to_report(scope.model(uuid))
    Timekeeper(world.engine).tick()


def run_killed(world, disks, request, step):
    """Kill the jobs before or after a commit, or within the cloud. False if they have no such step.

    The instance poller, which may be another node's, sees whatever that has left.
    """
    world.call(request)
    steps, write, killed = count(), world.database.write, []

    def at_step(_name):
        if next(steps) == step:
            killed.append(True)
            raise Crash

    @contextmanager
    def killable_write():
        with write() as session:
            yield session
            at_step("before a commit")
        at_step("after a commit")

    for _ in range(3):
        disks.at_step, world.database.write = at_step, killable_write
        world.run_jobs()
        disks.at_step, world.database.write = lambda _name: None, write
        if killed:
            start_again(world)
        poll(world)
        for name, agent in list(world.agents.items()):
            if name in world.cloud.running.keys() - world.cloud.off:
                agent.enter_boot(world.cloud.restarts[name])
                agent.step()
    world.settle()
    return bool(killed)


@pytest.mark.slow
@pytest.mark.parametrize("is_destroyed", [False, True])
def test_a_restore_that_is_killed_at_any_step_ends_with_the_snapshot(world, disks, is_destroyed):
    finish(world, CreateSnapshot("base"))
    saved, instances = state_of(world), dict(world.cloud.running)
    for step in count():
        world.call(DestroyModel(force=True, no_wait=True) if is_destroyed else AddMachines())
        world.settle()
        was_killed = run_killed(world, disks, RestoreSnapshot("base"), step)
        assert (state_of(world), world.cloud.running) == (saved, instances)
        assert (states(world), world.progress().pending) == ({"base": "ready"}, ())
        if not was_killed:
            break
    assert step > 12


@pytest.mark.slow
def test_a_creation_or_a_removal_that_is_killed_at_any_step_is_finished(world, disks):
    before = state_of(world)
    for step in count():
        world.hooks.clear()
        was_killed = run_killed(world, disks, CreateSnapshot("base"), step)
        assert (states(world), world.progress().pending) == ({"base": "ready"}, ())
        assert world.hook_names("db/0") == ["start"]
        finish(world, RestoreSnapshot("base"))
        assert state_of(world) == before
        run_killed(world, disks, RemoveSnapshot("base"), step)
        assert (states(world), disks.saved) == ({}, {})
        if not was_killed:
            break
    assert step > 12


def test_a_save_that_fails_leaves_the_model_running_and_says_why(world, disks):
    before = state_of(world)
    fail_at(disks, "saved", PermanentFailure("the disk is full"))
    assert finish(world, CreateSnapshot("base")) == "the disk is full"
    assert (state_of(world), disks.saved, world.cloud.off) == (before, {}, set())
    assert (states(world), world.progress().pending) == ({"base": "failed"}, ())
    assert "the disk is full" in world.refusal(RestoreSnapshot("base"))
    fail_at(disks, "", None)
    assert finish(world, CreateSnapshot("base")) == ""


def test_nothing_is_saved_while_an_agent_may_run_a_hook(world, disks):
    world.agent("1").silent = True
    change = world.call(CreateSnapshot("base"))
    world.advance(DRAIN_SECONDS - 1)
    assert not world.cloud.off
    world.advance(2)
    assert "machine 1 did not come to rest" in world.call(AwaitSnapshot(change.id)).failures[0]
    assert not disks.saved


def test_agents_get_their_whole_time_after_the_controllers_absence(world, disks):
    world.call(CreateSnapshot("base"))
    world.now += 2 * DRAIN_SECONDS
    start_again(world)
    world.settle()
    assert states(world) == {"base": "ready"}


def test_a_hook_that_unsettles_the_model_at_the_last_moment_ends_the_creation(world, disks):
    change = world.call(CreateSnapshot("base"))
    world.agent("0").commit("db/0", HookWrites(unit_data={0: {"late": "1"}}))
    world.settle()
    assert "did not stay settled: db/" in world.call(AwaitSnapshot(change.id)).failures[0]
    assert not world.progress().pending


@pytest.mark.parametrize("is_destroyed", [False, True])
def test_a_restore_that_is_refused_late_leaves_the_old_state(world, disks, is_destroyed):
    finish(world, CreateSnapshot("base"))
    world.call(DestroyModel() if is_destroyed else SetConfig("plain", {"size": 2}))
    world.settle()
    before, models = state_of(world), len(world.call(FindModels()))
    change = world.call(RestoreSnapshot("base"))
    disks.drifts = [Drift("the image has gone", is_fatal=True)]
    world.settle()
    assert world.call(AwaitSnapshot(change.id)).failures == ("the image has gone",)
    assert (state_of(world), len(world.call(FindModels()))) == (before, models)
    disks.drifts = []
    assert finish(world, RestoreSnapshot("base")) == ""


def test_a_restore_that_has_begun_is_repeated_and_shows_why(world, disks):
    finish(world, CreateSnapshot("base"))
    saved = state_of(world)
    fail_at(disks, "emptied", PermanentFailure("the disk is full"))
    assert "the disk is full (attempt 1)" in finish(world, RestoreSnapshot("base"))
    world.advance(200)
    assert "the disk is full" in world.progress().failures[0]
    fail_at(disks, "", None)
    world.advance(70)
    assert (state_of(world), states(world)) == (saved, {"base": "ready"})


def test_force_destroys_a_model_whose_restore_cannot_end(world, disks):
    finish(world, CreateSnapshot("base"))
    fail_at(disks, "halted", PermanentFailure("the disk is full"))
    finish(world, RestoreSnapshot("base"))
    world.call(DestroyModel(force=True, no_wait=True))
    world.advance(10)
    assert (world.cloud.running, states(world)) == ({}, {"base": "ready"})
    fail_at(disks, "", None)
    assert finish(world, RestoreSnapshot("base")) == ""


def test_force_leaves_nothing_that_a_restore_had_half_brought_back(world, disks):
    finish(world, CreateSnapshot("base"))
    world.call(DestroyModel())
    world.settle()
    with world.engine.controller(writes=True) as scope:
        scope.delete_where(RetiredToken)  # as time does
        (snapshot,) = scope.find(Snapshot)
        scope.update(snapshot, contents=replace(snapshot.contents, volumes=("data",)))
    fail_at(disks, "restored", PermanentFailure("the disk is full"))
    finish(world, RestoreSnapshot("base"))
    assert len(world.cloud.running) == 3
    world.call(DestroyModel(force=True, no_wait=True))
    world.advance(120)
    assert not world.cloud.running
    with world.engine.controller() as scope:
        assert [each.name for each in scope.find(RetiredVolume)] == ["data"]


def test_a_restore_waits_for_the_models_running_jobs_and_holds_the_others(world, disks):
    finish(world, CreateSnapshot("base"))
    world.call(AddUnits("db"))
    change = world.call(RestoreSnapshot("base"))
    due, own = due_jobs(world.engine)[0], DueJob(world.uuid, "snapshot", change.id)
    assert due == [own]
    assert list(startable(due, [DueJob(world.uuid, "provision", "3")])) == []
    assert list(startable(due, [DueJob("another", "provision", "3")])) == [own]
    world.settle()
    assert world.cloud.launches == 3


def test_a_listing_from_during_a_restore_is_not_recorded_after_it(world, disks):
    finish(world, CreateSnapshot("base"))
    world.advance(120)
    listings = []
    disks.at_step = lambda _: listings.append(compare(world.engine, world.cloud, site_of(world)))
    finish(world, RestoreSnapshot("base"))
    assert any(pairing.vanished for found in listings for pairing in found.pairings)
    for pairing in (pairing for found in listings for pairing in found.pairings):
        observe(world.engine, pairing)
    assert world.progress().pending == world.progress().failures == ()


def backup_of(world):
    write_backup(file := io.BytesIO(), world.database, b"key", 17070, "")
    return file.getvalue()


def restore_backup(world, backup):
    manifest, _, pieces = read_archive(io.BytesIO(backup))
    replaced = read_replaced(world.database)
    load_store(world.database, manifest, pieces, RestoreParams("", "test"), replaced)
    with world.engine.model(world.registration.models["controller"], writes=True) as model:
        if not model.exists(Job, kind="collect"):  # Only the local cloud is asked by itself.
            model.schedule("collect", site_of(world))
    world.advance(10)


@pytest.mark.slow
def test_a_backup_holds_the_records_of_snapshots_and_repeats_no_restore(world, disks):
    for name in ("kept", "removed"):
        finish(world, CreateSnapshot(name))
    world.call(AddMachines())
    world.settle()
    world.call(RestoreSnapshot("kept"))
    backup = backup_of(world)
    world.settle()
    finish(world, RemoveSnapshot("removed"))
    later = world.call(CreateSnapshot("later")).id
    world.settle()
    fail_at(disks, "before restore", AssertionError("disks were restored unasked"))

    restore_backup(world, backup)
    assert states(world) == {"kept": "ready", "removed": "ready", later: "failed"}
    assert "3" in world.machine_ids()
    assert "its disks are gone" in world.refusal(RestoreSnapshot("removed"))
    for name in (later, "removed"):
        assert finish(world, RemoveSnapshot(name)) == ""
    fail_at(disks, "", None)
    assert finish(world, RestoreSnapshot("kept")) == ""
    assert (len(disks.saved), world.machine_ids()) == (1, ["0", "1", "2"])


@pytest.mark.slow
def test_a_backup_from_while_a_model_was_gone_does_not_release_its_machines(world, disks):
    finish(world, CreateSnapshot("base"))
    world.call(DestroyModel())
    world.settle()
    backup = backup_of(world)
    finish(world, RestoreSnapshot("base"))
    world.agents.clear()
    restore_backup(world, backup)
    poll(world)
    world.settle()
    assert len(world.cloud.running) == 3
