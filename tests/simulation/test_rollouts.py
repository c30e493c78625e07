"""Rollouts survive a kill at any step, and fail their checks when a safeguard is gone."""

from dataclasses import replace

import pytest

from grigri.controller.workers import timekeeper
from grigri.domain.names import natural_order
from grigri.domain.rollouts import planner
from grigri.domain.rollouts.health import judge
from grigri.domain.rollouts.policy import UNFINISHED, RolloutPolicy
from grigri.operations.rollouts import job, observing, progress
from grigri.operations.status.why import explaining
from grigri.wire.applications import Deploy, Refresh
from grigri.wire.machines import StopMachines
from grigri.wire.rollouts import AbortRollout, PauseRollout
from tests.simulation.invariants import Violation
from tests.simulation.run import Run
from tests.simulation.weather import CALM

pytestmark = pytest.mark.slow

_BROKEN, _GOOD, _BLOCKING, _FAILING_CHECKS = range(1, 5)
_BLOCKED_HOSTS = "SELECT machine FROM units WHERE workload LIKE '%blocked%'"
_POLICY = RolloutPolicy(min_healthy=0, timeout=30)


def deploy(run, units=3):
    run.cloud.boot_times = (0,)
    run.users.insist(Deploy(run.store.charms["plain"], num_units=units))
    run.converge()


def start(run, version, **policy):
    charm = [*run.store.versions["plain"], *run.store.unhealthy_versions["plain"]][version]
    run.users.insist(Refresh("plain", charm, rolling=replace(_POLICY, **policy)))


def ends(run, state, version):
    """With no help from a user."""
    for _ in range(100):
        if run.rollout_checks.unfinished():
            run.advance(1)
    run.advance(0)
    held = {charm.digest for agent in run.agents.living() for charm in agent.charms.values()}
    assert run.store.column("SELECT state FROM rollouts") == [state]
    assert held == {run.store.versions["plain"][version]}


@pytest.mark.parametrize(
    ("version", "end"), [(_GOOD, ("completed", _GOOD)), (_BROKEN, ("rolled-back", 0))]
)
def test_a_rollout_ends_alike_whatever_step_its_controller_is_killed_at(version, end):
    def play(step):
        def script(run):
            deploy(run, units=2)
            first = run.steps
            run.crash_at = step and first + step
            start(run, version, check="probe")
            ends(run, *end)
            lengths.append(run.steps - first)

        (run := Run(0, weather=CALM)).play(script)
        assert any("is killed" in line for line in run.trace) == bool(step)

    lengths = []
    play(None)
    assert lengths[0] > 30
    for step in range(1, lengths[0] + 1):
        play(step)


def test_a_failover_that_outlasts_the_time_limit_does_not_fail_the_batch():
    def script(run):
        deploy(run, units=2)
        start(run, _GOOD, min_healthy=1, timeout=3)
        run.advance(1)
        began = run.now
        run.cluster.fail_over()
        assert run.now - began > 3
        ends(run, "completed", _GOOD)

    Run(0, weather=CALM).play(script)


@pytest.mark.parametrize(
    ("version", "end"), [(_GOOD, ("completed", _GOOD)), (_BROKEN, ("rolled-back", 0))]
)
def test_a_rollout_that_a_restore_brings_back_ends_as_it_did_before(version, end):
    def script(run):
        deploy(run)
        start(run, version)
        run.advance(0)
        assert run.rollout_checks.unfinished()
        run.backups.take()
        ends(run, *end)
        run.backups.restore(run.backups.taken[0])
        ends(run, *end)

    Run(0, weather=CALM).play(script)


def wait_for_a_slow_unit(run):
    deploy(run)
    for agent in run.agents.living():
        run.agents.silence(agent, 10)
    start(run, _GOOD)
    ends(run, "completed", _GOOD)


def refresh_all(run):
    deploy(run)
    start(run, _GOOD, batch=2)
    ends(run, "completed", _GOOD)


def going_back_from(version, *, units=3, **policy):
    def script(run):
        deploy(run, units)
        start(run, version, **policy)
        ends(run, "rolled-back", 0)

    return script


def stop_a_broken_unit(run):
    deploy(run)
    start(run, _BLOCKING)
    while not (hosts := run.store.column(_BLOCKED_HOSTS)):
        run.advance(0.5)
    run.users.insist(StopMachines(tuple(hosts)))
    run.advance(10)


def pause(run):
    deploy(run)
    start(run, _GOOD)
    run.advance(0)
    run.users.insist(PauseRollout("plain"))
    run.advance(5)


def abort(run):
    deploy(run)
    start(run, _GOOD)
    run.advance(3)  # One unit has passed.
    run.users.insist(AbortRollout("plain"))
    ends(run, "aborted", 0)


def lose_the_store_for_a_while(run):
    deploy(run)
    start(run, _GOOD, min_healthy=2)
    run.advance(1)
    run.cluster.go_away(70, suspended=False)
    ends(run, "completed", _GOOD)


def blind_to(**fields):
    return planner, "judge", lambda gate, unit, *rest: judge(gate, replace(unit, **fields), *rest)


def pausing_instead(model, rollout, step, _culprit):
    return progress.record_progress(model, rollout, step, state="failed")


def forgetting_those_that_passed(model, rollout, next_in_turn=observing._next_in_turn):
    return [] if rollout.going_back else next_in_turn(model, rollout)


CASES = {
    "a slow unit": (
        wait_for_a_slow_unit,
        "are being changed in a batch of 1",
        (observing, "agent_status", lambda unit, _machine: unit.agent),
    ),
    "the leader": (
        refresh_all,
        "does not go last",
        (planner, "_turn", lambda unit: (not unit.leader, natural_order(unit.name))),
    ),
    "a failed hook": (going_back_from(_BROKEN), "being changed", blind_to(failure="")),
    "a blocked unit": (going_back_from(_BLOCKING), "charm reaches", blind_to(workload="active")),
    "a failed check": (
        going_back_from(_FAILING_CHECKS, check="probe", timeout=5),
        "a bad charm reaches",
        (observing, "_check_result", lambda *_: ""),
    ),
    "the last unit": (going_back_from(_BROKEN, units=1), "left on a bad", blind_to(failure="")),
    "a stop": (stop_a_broken_unit, "a bad charm reaches", (planner, "known_fault", lambda *_: "")),
    "going back": (going_back_from(_BROKEN), "not put back", (job, "turn_back", pausing_instead)),
    "an abort": (abort, "not all on", (observing, "_next_in_turn", forgetting_those_that_passed)),
    "a pause": (pause, "change while it is paused", (job, "MOVING", UNFINISHED)),
    "its reason": (pause, "why does not explain", (explaining, "rollout_causes", lambda *_: [])),
    "its end": (pause, "convergence: the rollout of plain is running", (progress, "MOVING", ())),
}


@pytest.mark.parametrize(("script", "violation", "without"), CASES.values(), ids=CASES)
def test_a_script_passes_only_with_its_safeguard(script, violation, without, monkeypatch):
    Run(0, weather=CALM).play(script)
    monkeypatch.setattr(*without)
    with pytest.raises(Violation, match=violation):
        Run(0, weather=CALM).play(script)


def test_an_outage_fails_a_good_rollout_only_without_its_safeguards(monkeypatch):
    Run(0, weather=CALM).play(lose_the_store_for_a_while)
    monkeypatch.setattr(timekeeper, "restart_timeouts", lambda _model: None)
    monkeypatch.setattr(job, "_without_unwatched_time", lambda _model, rollout: rollout)
    with pytest.raises(Violation, match="a good one fails"):
        Run(0, weather=CALM).play(lose_the_store_for_a_while)
