from dataclasses import replace

import pytest

from grigri.domain.rollouts.health import Gate, UnitHealth, judge
from grigri.domain.rollouts.planner import Fail, Pass, RolloutSnapshot, Wait, next_step
from grigri.domain.rollouts.policy import RolloutPolicy

POLICY = RolloutPolicy()
HELD = Gate("web/1", healthy_since=0)


@pytest.mark.parametrize(
    ("health", "outcome", "reason"),
    [
        ({}, "passed", ""),
        ({"status_before": "blocked"}, "passed", ""),
        ({"workload": "blocked", "status_before": "blocked"}, "passed", ""),
        ({"workload": "unknown", "status_before": "unknown"}, "passed", ""),
        ({"workload": "blocked", "message": "no db"}, "failed", "it is blocked: no db"),
        ({"workload": "blocked", "busy": "running a hook"}, "waiting", "running a hook"),
        ({"workload": "waiting"}, "waiting", "it is waiting"),
        ({"busy": "running a hook"}, "waiting", "running a hook"),
        ({"idle_since": 4}, "waiting", "it must stay healthy for 5s"),
        ({"failure": "hook failed"}, "failed", "hook failed"),
        ({"absence": "machine 1 is down"}, "waiting", "machine 1 is down"),
    ],
)
def test_the_verdict_on_a_unit_that_has_been_healthy_for_long_enough(health, outcome, reason):
    verdict = judge(HELD, UnitHealth("web/1", **{"status_before": "active"} | health), POLICY, 5)
    assert (verdict.outcome, verdict.reason) == (outcome, reason)


def test_a_second_check_that_fails_starts_the_gate_again():
    policy, unit = RolloutPolicy(check="probe"), UnitHealth("web/1", check_result="exit status 1")
    verdict = judge(replace(HELD, checked=True, task=9), unit, policy, 5)
    assert verdict.gate == Gate("web/1", check_failure="the check failed: exit status 1")
    assert judge(verdict.gate, unit, policy, 6).outcome == "check"


@pytest.mark.parametrize(
    ("size", "units", "chosen"),
    [
        (2, {10: {}, 9: {}, 2: {}}, [2, 9]),
        (9, {0: {"leader": True}, 1: {}}, [1]),
        (9, {0: {"leader": True}}, [0]),
        (1, {1: {}, 2: {"failure": "hook failed", "started": False}}, [2]),
        (9, {1: {"absence": "down"}, 2: {"started": False}, 3: {}}, [3]),
    ],
)
def test_which_units_go_next(size, units, chosen):
    waiting = tuple(UnitHealth(f"web/{number}", **each) for number, each in units.items())
    step = next_step(RolloutSnapshot(RolloutPolicy(size), 0, 1, waiting=waiting))
    assert [unit.name for unit in step.units] == [f"web/{number}" for number in chosen]


def test_a_unit_waits_for_its_turn_until_its_status_can_be_trusted():
    unit = UnitHealth("web/1", "maintenance", busy="running a hook")
    snapshot = RolloutSnapshot(POLICY, 0, 1, waiting=(unit,))
    assert next_step(snapshot) == Wait("web/1 cannot take its turn yet: running a hook")
    reason = "not ready for its turn within 5m0s: running a hook"
    assert next_step(replace(snapshot, now=1)) == Fail("web/1", reason, was_changed=False)


def test_a_rollback_runs_no_check():
    batch = ((HELD, UnitHealth("web/1")),)
    snapshot = RolloutSnapshot(RolloutPolicy(check="false"), 5, 9, batch=batch)
    assert next_step(snapshot).checks == ("web/1",)
    assert next_step(replace(snapshot, going_back=True)) == Pass(("web/1",))
