"""The health gate, which a unit must pass once it has been given another revision.

In this order, the unit must run all its hooks, have the workload status that it had before or
`active`, pass the check, stay so for `min_healthy` with no further hook, and pass the check again.
A failed hook fails it at once, and so does coming to rest in `blocked`. All else may yet change.
"""

from dataclasses import replace
from typing import Literal

from grigri.domain.frozen import frozen
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.domain.status import WorkloadState
from grigri.domain.times import format_duration


@frozen
class UnitHealth:
    """A unit, as it is now."""

    name: str
    workload: WorkloadState = "active"
    message: str = ""
    status_before: WorkloadState | None = None  # its turn
    leader: bool = False
    started: bool = True
    failure: str = ""  # of a hook
    absence: str = ""  # why its agent cannot be heard
    stopped: bool = False  # whether a user has stopped its machine
    busy: str = ""  # what it is doing; empty if it is idle
    idle_since: float = 0
    check_result: str | None = None  # how its gate's task failed; empty: passed, None: running

    @property
    def is_available(self) -> bool:
        """Whether it could take a new charm now."""
        return not self.absence and (self.started or bool(self.failure))

    @property
    def status(self) -> str:
        return ": ".join(filter(None, [self.workload, self.message]))


@frozen
class Gate:
    """How far a unit has come."""

    unit: str
    task: int | None = None  # of the check that is running
    checked: bool = False  # the check has passed once
    check_failure: str = ""
    healthy_since: float | None = None
    idle_since: float = 0  # the unit's own, which any hook but update-status changes
    passed: bool = False
    earlier_failure: str = ""  # of a hook or the check, before the rollout last paused


@frozen
class Verdict:
    outcome: Literal["passed", "waiting", "check", "failed"]  # check: run it now, and wait
    gate: Gate
    reason: str = ""


def judge(gate: Gate, unit: UnitHealth, policy: RolloutPolicy, now: float) -> Verdict:
    if unit.absence:
        return Verdict("waiting", _from_the_start(gate), unit.absence)
    if unit.failure:
        return Verdict("failed", gate, unit.failure)
    if gate.task is not None:
        if unit.check_result is None:
            return Verdict("waiting", gate, gate.check_failure or "running the check")
        if unit.check_result:
            cause = f"the check failed: {unit.check_result}"
            return Verdict("waiting", Gate(gate.unit, check_failure=cause), cause)
        gate = replace(gate, task=None, checked=True, check_failure="", passed=gate.checked)
    if unit.workload not in ("active", unit.status_before):
        if unit.workload == "blocked" and not unit.busy:
            return Verdict("failed", gate, f"it is {unit.status}")
        return Verdict("waiting", _from_the_start(gate), unit.busy or f"it is {unit.status}")
    if gate.passed:
        return Verdict("passed", gate)
    if unit.busy:
        return Verdict("waiting", gate, gate.check_failure or unit.busy)
    return _judge_at_rest(gate, unit, policy, now)


def known_fault(gate: Gate, unit: UnitHealth) -> str:
    """Of a unit that can be watched no longer: what had gone wrong by then, if anything."""
    if unit.failure or (unit.workload == "blocked" and unit.status_before != "blocked"):
        return unit.failure or f"it is {unit.status}"
    if gate.earlier_failure and not gate.passed:
        return f"its machine was stopped before it had recovered from this: {gate.earlier_failure}"
    return gate.check_failure


def _judge_at_rest(gate: Gate, unit: UnitHealth, policy: RolloutPolicy, now: float) -> Verdict:
    if policy.check and not gate.checked:
        return Verdict("check", gate, gate.check_failure or "running the check")
    since = gate.healthy_since
    if since is None or gate.idle_since != unit.idle_since:
        gate = replace(gate, healthy_since=(since := now), idle_since=unit.idle_since)
    if now < since + policy.min_healthy:
        return Verdict(
            "waiting", gate, f"it must stay healthy for {format_duration(policy.min_healthy)}"
        )
    if policy.check and policy.min_healthy:
        return Verdict("check", gate, "running the check")
    return Verdict("passed", replace(gate, passed=True))


def _from_the_start(gate: Gate) -> Gate:
    return replace(gate, checked=False, healthy_since=None, idle_since=0, passed=False)
