from dataclasses import replace

import pytest

from grigri.controller.workers.job_queue import DueJob
from grigri.controller.workers.jobs import run_job
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.operations.models.timers import restart_timeouts
from grigri.wire.agent import FinishTask, ReportUnits, UnitProgress, Watch
from grigri.wire.applications import (
    AddUnits,
    Integrate,
    Refresh,
    RemoveApplications,
    RemoveUnits,
    SetConfig,
)
from grigri.wire.change_history import ReadHistory
from grigri.wire.charms import ListCharms
from grigri.wire.machines import StartMachines, StopMachines
from grigri.wire.rollouts import AbortRollout, PauseRollout, ResumeRollout, RollBack
from grigri.wire.why import Why
from tests.support.rollouts import (
    NEW,
    NEXT,
    OLD,
    charms,
    deploy,
    finish,
    roll,
    rolling,
    rollout,
    run_until,
    set_status,
    upgrades,
)
from tests.support.work import cost_of
from tests.support.world import PLAIN, SIDECAR


def reach(world, unit):
    run_until(world, lambda: rollout(world).batch == (unit,))


def end_check(world, machine, code, stderr=""):
    agent = world.agent(machine)
    run_until(world, lambda: agent.call(Watch()).tasks)
    [task] = agent.call(Watch()).tasks
    agent.call(FinishTask(task.id, "completed", {"return-code": code, "stderr": stderr}))
    return task


def test_units_are_refreshed_a_batch_at_a_time_and_the_leader_last(world):
    deploy(world, units=4)
    roll(world, batch=2, min_healthy=5)
    assert charms(world) == [OLD, NEW, NEW, OLD]
    world.advance(5)
    assert charms(world) == [OLD, NEW, NEW, OLD]
    assert world.progress().pending == (
        "the rollout of plain is under way: plain/1: it must stay healthy for 5s",
    )
    assert finish(world).steps == (
        f"refreshing plain/1, plain/2 to {NEW}",
        "plain/1, plain/2 are healthy (2 of 4)",
        f"refreshing plain/3 to {NEW}",
        "plain/3 is healthy (3 of 4)",
        f"refreshing plain/0 to {NEW}",
        "plain/0 is healthy (4 of 4)",
        f"all units run {NEW}",
    )
    assert [upgrades(world, n) for n in range(4)] == [1, 1, 1, 1]
    assert not world.progress().pending and not world.call(Why()).causes


def test_a_failure_puts_back_its_own_batch_first_and_touches_no_other_unit(world):
    deploy(world)
    roll(world)
    reach(world, "plain/2")
    set_status(world, 2, "blocked", "no schema")
    run_until(world, lambda: rollout(world).going_back)
    assert charms(world) == [OLD, NEW, OLD]
    set_status(world, 2, "active")
    ended = finish(world)
    assert (ended.state, ended.failure) == ("rolled-back", "plain/2: it is blocked: no schema")
    assert charms(world) == [OLD] * 3
    assert [upgrades(world, n) for n in range(3)] == [0, 2, 2]
    shown = world.status()["applications"]["plain"]
    assert (shown["charm"], shown["rollout"]["done"], shown["rollout"]["total"]) == (OLD, 2, 2)
    assert "no earlier revision" in world.refusal(RollBack("plain"))


def test_a_failed_hook_is_tried_again_at_once_with_the_old_files(world):
    deploy(world)
    world.failing_hooks.add(("plain/1", "config-changed"))
    roll(world)
    world.failing_hooks.clear()
    ended = finish(world)
    assert ended.failure == 'plain/1: hook failed: "config-changed": exit status 1'
    assert (ended.state, ended.unhealthy, charms(world)) == ("rolled-back", (), [OLD] * 3)
    assert not world.progress().failures


def test_a_rollback_that_does_not_cure_says_so(world):
    deploy(world)
    world.failing_hooks.add(("plain/1", "upgrade-charm"))
    roll(world)
    assert finish(world).message == (
        f"rolled back to {OLD}, but not healthy again: "
        'plain/1: hook failed: "upgrade-charm": exit status 1'
    )


def test_a_rollback_that_does_not_cure_leaves_the_units_that_work(world):
    deploy(world)
    world.failing_hooks.add(("plain/2", "upgrade-charm"))
    roll(world)
    assert (finish(world).state, charms(world)) == ("failed", [OLD, NEW, OLD])
    assert "--rollback' puts the other units back" in world.call(Why()).causes[1].advice
    world.call(RollBack("plain"))
    assert (finish(world).state, charms(world)) == ("aborted", [OLD] * 3)


def test_a_unit_that_passed_and_broke_later_stops_the_next_batch(world):
    deploy(world)
    roll(world)
    reach(world, "plain/2")
    set_status(world, 1, "blocked")
    run_until(world, lambda: rollout(world).going_back)
    assert (rollout(world).failure, upgrades(world, 0)) == ("plain/1: it is blocked", 0)


def test_a_refresh_that_cures_a_unit_in_error_begins_with_it(world):
    deploy(world)
    world.failing_hooks.add(("plain/2", "config-changed"))
    world.call(Refresh("plain", world.upload(NEXT)))
    world.settle()
    world.failing_hooks.clear()
    roll(world)
    assert charms(world) == [NEW, NEW, "local:plain-2"]
    assert finish(world).state == "completed"


def test_a_rollout_that_pauses_at_a_failure_fails_wait_until_it_is_resumed(world):
    deploy(world)
    world.failing_hooks.add(("plain/1", "upgrade-charm"))
    roll(world, on_failure="pause")
    assert (finish(world).state, charms(world)) == ("failed", [OLD, NEW, OLD])
    (failure,) = world.progress("plain/0").failures
    assert failure.startswith("the rollout of plain is paused at") and "plain --resume" in failure
    assert world.call(Why("plain/0")).causes[0].cures == ("grigri refresh plain --resume",)
    (hook,) = (each for each in world.call(Why()).causes if each.name == "hook-failed")
    assert "first end the rollout with 'grigri refresh plain --abort'" in hook.advice
    world.failing_hooks.clear()
    world.call(ResumeRollout("plain"))
    assert (finish(world).state, rollout(world).failure) == ("completed", "")


def test_the_check_is_retried_and_must_pass_before_and_after_the_healthy_time(world):
    deploy(world, units=1)
    roll(world, check="probe", min_healthy=5)
    assert end_check(world, "0", 7, "starting\nrefused\n").parameters["command"] == "probe"
    world.advance(1)
    assert rollout(world).message == "plain/0: the check failed: exit status 7: refused"
    end_check(world, "0", 0)
    passed = world.now
    end_check(world, "0", 0)
    assert world.now - passed >= 5
    assert finish(world).state == "completed"


def test_a_check_that_hangs_is_cancelled_at_the_time_limit(world):
    deploy(world, units=1)
    roll(world, check="probe", timeout=10)
    assert finish(world).failure == "plain/0: not healthy within 10s: running the check"
    assert world.agent("0").view.tasks == ()


@pytest.mark.parametrize("outage", [3600, -3600], ids=["outage", "clock-set-back"])
def test_a_failing_check_ends_on_time_however_often_the_controller_restarts(world, outage):
    deploy(world, units=1)
    roll(world, check="probe", timeout=20)
    end_check(world, "0", 1)
    for _ in range(4):
        assert not rollout(world).failure
        world.advance(5)
        world.now += outage
        for _node in range(2):
            with world.engine.model(world.uuid, writes=True) as model:
                restart_timeouts(model)
    assert "not healthy within 20s: the check failed" in rollout(world).failure


def test_a_short_outage_does_not_count_against_a_batch(world):
    deploy(world, units=1)
    roll(world, timeout=10)
    set_status(world, 0, "maintenance")
    world.now += 15
    world.advance(2)
    assert rollout(world).state == "running"
    world.advance(10)
    assert rollout(world).state != "running"


def test_time_counts_only_while_the_controller_runs_and_the_rollout_is_not_paused(world):
    deploy(world, units=1)
    roll(world, timeout=10)
    set_status(world, 0, "maintenance")
    world.now += 3600
    with world.engine.model(world.uuid, writes=True) as model:
        restart_timeouts(model)
    world.advance(8)
    world.call(PauseRollout("plain"))
    world.advance(100)
    (pending,) = world.progress().pending
    assert pending.startswith("the rollout of plain is paused by admin") and "--resume" in pending
    world.call(ResumeRollout("plain"))
    world.advance(8)
    assert rollout(world).state == "running"
    world.advance(3)
    assert rollout(world).failure == "plain/0: not healthy within 10s: it is maintenance"


@pytest.mark.parametrize("request_", [AbortRollout("plain"), RollBack("plain")])
def test_a_user_can_end_a_rollout(world, request_):
    deploy(world)
    roll(world)
    reach(world, "plain/2")
    world.call(request_)
    world.settle()
    assert charms(world) == [OLD, OLD if isinstance(request_, RollBack) else NEW, OLD]
    assert (finish(world).state, charms(world), upgrades(world, 0)) == ("aborted", [OLD] * 3, 0)
    assert "none is under way" in world.refusal(ResumeRollout("plain"))


def test_a_new_unit_starts_on_the_old_revision_and_a_removed_one_is_left_out(world):
    deploy(world)
    roll(world)
    world.call(AddUnits("plain"))
    world.call(RemoveUnits(("plain/1",)))
    world.settle()
    assert charms(world) == [OLD, OLD, OLD]
    ended = finish(world)
    assert "going on without the removed plain/1" in ended.steps
    assert (ended.state, ended.done, ended.total, charms(world)) == ("completed", 3, 3, [NEW] * 3)


def test_a_unit_that_is_lost_before_its_turn_pauses_the_rollout(world):
    deploy(world)
    world.agent("1").silent = True
    world.advance(90)
    roll(world, timeout=10)
    assert finish(world).failure.startswith("plain/1: not ready for its turn within 10s: machine 1")
    assert charms(world) == [OLD, OLD, NEW]
    world.call(RemoveUnits(("plain/1",), force=True))
    world.call(ResumeRollout("plain"))
    assert finish(world).state == "completed"


def test_a_unit_that_is_lost_in_its_turn_goes_back_when_it_returns(world):
    deploy(world, units=2)
    roll(world, timeout=80, min_healthy=79)
    world.agent("1").silent = True
    ended = finish(world)
    assert ended.state == "rolled-back" and ended.unhealthy[0].startswith("plain/1: machine 1")
    world.agent("1").silent = False
    world.settle()
    assert charms(world) == [OLD] * 2


def test_a_subordinate_is_rolled_like_any_other(world):
    deploy(world, units=2)
    world.deploy(SIDECAR)
    world.call(Integrate("plain", "sidecar"))
    world.settle()
    roll(world, replace(SIDECAR, version="next"), name="sidecar")
    run_until(world, lambda: rollout(world, "sidecar").batch)
    assert sorted(charms(world)[2:]) == ["local:sidecar-0", "local:sidecar-1"]
    assert finish(world, "sidecar").state == "completed"
    assert charms(world) == [OLD, OLD, "local:sidecar-1", "local:sidecar-1"]


def test_removing_the_application_ends_its_rollout_and_frees_its_charms(world):
    deploy(world)
    roll(world)
    world.call(RemoveApplications(("plain",)))
    world.advance(2)
    assert (rollout(world), world.call(ListCharms()), world.progress().pending) == (None, [], ())


def test_an_aborted_rolling_rollback_leaves_the_previous_revision_the_previous(world):
    deploy(world, units=2)
    world.call(Refresh("plain", world.upload(NEXT)))
    world.settle()
    for ends_by, urls in ((AbortRollout("plain"), [NEW, NEW]), (None, [OLD, OLD])):
        world.call(RollBack("plain", RolloutPolicy()))
        world.settle()
        assert charms(world) == [NEW, OLD]
        if ends_by:
            world.call(ends_by)
        finish(world)
        assert charms(world) == urls


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        ({"batch": 0}, "--batch must be from 1 to 1000"),
        ({"timeout": 0}, "--timeout must be above 0"),
        ({"min_healthy": 300}, "no unit can be healthy for 5m0s within 5m0s"),
        ({"check": "a\0"}, "--check must be text"),
    ],
)
def test_a_policy_that_cannot_work_is_refused(world, policy, said):
    deploy(world, units=0)
    assert said in world.refusal(rolling(world, **policy))


def test_history_tells_a_rollout_from_its_rollback_and_leaves_out_the_check(world):
    deploy(world, units=1)
    roll(world, check="probe --password hunter2", timeout=10)
    finish(world)
    subject = f"the rollout of {NEW} to plain"
    entries = world.call(ReadHistory("plain"))[1:]
    assert [(each.user, each.automatic, each.changes[0], each.changes[-1]) for each in entries] == [
        (
            "admin",
            False,
            f"set plain charm: {OLD} -> {NEW}",
            f"start {subject}: 1 unit, 1 at a time, with a check",
        ),
        (
            "admin",
            True,
            f"set plain charm: {NEW} -> {OLD}",
            f"roll back {subject}, which failed at plain/0",
        ),
        ("admin", True, f"end {subject}: rolled-back", f"end {subject}: rolled-back"),
    ]


def test_a_step_costs_the_same_and_wakes_one_unit_however_many_there_are(world):
    def first_step(name, units):
        world.deploy(PLAIN, name=name, num_units=units, to=("0",) * units)
        world.call(rolling(world, name=name))
        idle = UnitProgress("idle", world.progress().revision, started=True)
        world.agent("0").call(ReportUnits({f"{name}/{n}": idle for n in range(units)}))
        started = world.progress().revision
        cost = cost_of(world, lambda: run_job(world.engine, DueJob(world.uuid, "rollout", name)))
        assert list(world.agent("0").call(Watch(started, agent_digest=digest)).units) == [
            f"{name}/1"
        ]
        return cost

    deploy(world, units=1)
    digest = world.agent("0").view.agent_digest
    assert first_step("few", 5) == first_step("many", 200)


@pytest.mark.parametrize("fault", ["hook", "status", None])
def test_stopping_a_unit_in_its_turn_does_not_excuse_its_failure(world, fault):
    deploy(world)
    if fault == "hook":
        world.failing_hooks = {("plain/1", "upgrade-charm")}
    roll(world)
    if fault == "status":
        set_status(world, 1, "blocked", "no such table")
    world.call(StopMachines(("1",)))
    assert finish(world).state == ("rolled-back" if fault else "completed")
    assert upgrades(world, 2) == (0 if fault else 1)


@pytest.mark.parametrize("resumed_first", [False, True])
@pytest.mark.parametrize("fault", ["hook", "check"])
def test_resuming_does_not_excuse_the_failure_of_a_stopped_unit(world, fault, resumed_first):
    deploy(world)
    if fault == "hook":
        world.failing_hooks = {("plain/1", "upgrade-charm")}
    check = "probe" if fault == "check" else ""
    roll(world, on_failure="pause", timeout=10, min_healthy=0, check=check)
    if fault == "check":
        end_check(world, "1", 1)
    assert finish(world).state == "failed"
    requests = [StopMachines(("1",), force=True), ResumeRollout("plain")]
    for request in reversed(requests) if resumed_first else requests:
        world.call(request)
    assert (finish(world).state, charms(world)) == ("failed", [OLD, NEW, OLD])
    world.failing_hooks.clear()
    world.call(StartMachines(("1",)))
    world.advance(5)
    world.call(ResumeRollout("plain"))
    if fault == "check":
        end_check(world, "1", 0)
    run_until(world, lambda: charms(world)[2] == NEW)


def test_resuming_does_not_excuse_a_stopped_unit_that_broke_after_its_turn(world):
    deploy(world)
    roll(world, on_failure="pause")
    reach(world, "plain/2")
    world.failing_hooks = {("plain/1", "config-changed")}
    world.call(SetConfig("plain", {"size": 23}))
    assert finish(world).state == "failed"
    world.call(StopMachines(("1",), force=True))
    world.call(ResumeRollout("plain"))
    assert (finish(world).state, charms(world)[0]) == ("failed", OLD)
