"""The snapshot for a rollout's planner. It reads about a batch of units, however many there are."""

import sqlalchemy as sa

from grigri.domain.rollouts.health import Gate, UnitHealth
from grigri.domain.rollouts.planner import RolloutSnapshot
from grigri.domain.status import AGENT_FAULT
from grigri.domain.tasks import UNFINISHED
from grigri.operations.derived_status import agent_status
from grigri.operations.scope import ModelScope
from grigri.store.filters import Condition, has_field
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import HALTED, Machine
from grigri.store.records.rollouts import Rollout
from grigri.store.records.tasks import Task
from grigri.store.tables import columns

_MOST_SUSPECTS = 20
_LONGEST_OUTPUT = 300

_UNIT, _MACHINE = columns(Unit), columns(Machine)
_FAILED = _UNIT.failure.is_not(None)
_NEWLY_BLOCKED = has_field(_UNIT.workload, "state", "blocked") & (_UNIT.status_before != "blocked")
_BY_TURN = ~_FAILED, sa.func.length(_UNIT.name), _UNIT.name


def observe(model: ModelScope, rollout: Rollout) -> RolloutSnapshot:
    leader = model.one(Application, rollout.application).leader

    def health(unit: Unit, gate: Gate | None = None) -> UnitHealth:
        return _health(model, unit, gate, is_leader=unit.name == leader)

    found = model.find(Unit, name=[gate.unit for gate in rollout.batch], life="alive")
    units = {unit.name: unit for unit in found}
    return RolloutSnapshot(
        rollout.policy,
        model.now,
        rollout.deadline,
        rollout.going_back,
        has_passed=rollout.done > 0,
        batch=tuple((g, health(units[g.unit], g)) for g in rollout.batch if g.unit in units),
        waiting=() if units else tuple(map(health, _next_in_turn(model, rollout))),
        changed=() if units else tuple(map(health, _suspects(model, rollout))),
    )


def is_stopped(model: ModelScope) -> Condition:
    """Of units: whether a user has stopped their machine."""
    return model.exists_for(Machine, _MACHINE.id == _UNIT.machine, _MACHINE.power.in_(HALTED))


def _next_in_turn(model: ModelScope, rollout: Rollout) -> list[Unit]:
    """The first of those that are available and of those that are not, and one for the leader."""
    is_up = model.exists_for(Machine, _MACHINE.id == _UNIT.machine, _MACHINE.up == sa.true())
    is_available = is_up & ((_UNIT.started == sa.true()) | _FAILED)
    return [
        unit
        for condition, count in ((is_available, rollout.policy.batch), (~is_available, 1))
        for unit in model.find(
            Unit,
            condition,
            application=rollout.application,
            held_at=rollout.source,
            life="alive",
            order=[is_stopped(model), *_BY_TURN],
            limit=count + 1,
        )
    ]


def _suspects(model: ModelScope, rollout: Rollout) -> list[Unit]:
    return model.find(
        Unit,
        _FAILED | _NEWLY_BLOCKED,
        application=rollout.application,
        held_at=None,
        life="alive",
        order=_BY_TURN,
        limit=_MOST_SUSPECTS,
    )


def _health(model: ModelScope, unit: Unit, gate: Gate | None, *, is_leader: bool) -> UnitHealth:
    machine, failure = model.one(Machine, unit.machine), unit.failure
    agent = agent_status(unit, machine)
    busy = "" if agent.state == "idle" else agent.message
    if failure and failure.hook == AGENT_FAULT:  # The agent soon tries again by itself.
        busy, failure = f"its agent failed: {failure.cause}", None
    absence = f"machine {machine.id} is {machine.status.state}: {machine.status.message}"
    return UnitHealth(
        name=unit.name,
        workload=unit.workload.state if unit.workload else "unknown",
        message=unit.workload.message if unit.workload else "",
        status_before=unit.status_before,
        leader=is_leader,
        started=unit.started,
        failure=failure.summary if failure else "",
        absence="" if machine.up and not machine.is_halted else absence.removesuffix(": "),
        stopped=machine.is_halted,
        busy=busy,
        idle_since=unit.agent.since,
        check_result=_check_result(model, gate.task) if gate and gate.task else None,
    )


def _check_result(model: ModelScope, number: int) -> str | None:
    if (task := model.get(Task, number)) is None:
        return "its result has been pruned"
    if task.status in UNFINISHED:
        return None
    if task.status != "completed":
        return task.message or task.status
    if not (code := task.results.get("return-code")):
        return ""
    output = str(task.results.get("stderr") or task.results.get("stdout") or "")
    last_line = output.strip().rpartition("\n")[2].strip()[-_LONGEST_OUTPUT:]
    return ": ".join(filter(None, [f"exit status {code}", last_line]))
