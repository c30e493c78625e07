"""Holding units at a past revision, and giving them their turn to take the application's."""

from collections.abc import Sequence

from grigri.domain.rollouts.health import Gate
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.domain.status import AGENT_FAULT
from grigri.operations.applications.revisions import meta_of_unit
from grigri.operations.applications.units import resolve_unit
from grigri.operations.machines.profiles import profiles_changed
from grigri.operations.rollouts.progress import listed, record_progress
from grigri.operations.scope import ModelScope
from grigri.operations.tasks.task_history import cancel_task
from grigri.store.filters import Condition
from grigri.store.records.applications import Application, Unit
from grigri.store.records.rollouts import PastRevision, Rollout
from grigri.store.records.tasks import Task
from grigri.store.tables import columns


def start_rollout(model: ModelScope, source: PastRevision, policy: RolloutPolicy) -> None:
    """The application has just been given its new revision, in place of `source`."""
    name = source.application
    hold_units(model, source)
    rollout = Rollout(
        application=name,
        id=model.revision,
        changed=model.revision,
        user=model.context.user,
        policy=policy,
        old_charm=source.charm,
        new_charm=model.one(Application, name).charm,
        source=source.number,
        state="running",
        since=model.now,
        deadline=model.now + policy.timeout,
        message="choosing the first batch",
        total=model.count(Unit, application=name, life="alive"),
    )
    model.put(rollout)
    model.schedule("rollout", name)


def hold_units(model: ModelScope, source: PastRevision) -> None:
    """Those that had the application's revision keep it, now that it is a past one."""
    model.update_where(
        Unit, {"held_at": source.number}, application=source.application, held_at=None
    )


def release_units(model: ModelScope, units: Sequence[Unit]) -> None:
    """Each runs upgrade-charm. A hook that has failed, or is about to, runs again before that."""
    for unit in units:
        old = meta_of_unit(model, unit)
        released = model.update(unit, held_at=None, upgrades=model.revision)
        resolve_unit(model, released)
        if meta_of_unit(model, released).lxd_profile != old.lxd_profile:
            profiles_changed(model, unit.machine)


def retry_failed_hooks(model: ModelScope, application: str, *only: Condition) -> None:
    """On the units that have the application's revision."""
    failed = columns(Unit).failure.is_not(None)
    for unit in model.find(Unit, failed, *only, application=application, held_at=None):
        resolve_unit(model, unit)


def begin_batch(model: ModelScope, rollout: Rollout, units: Sequence[Unit]) -> Rollout:
    release_units(model, units)
    names = [unit.name for unit in units]
    if rollout.going_back:
        step = f"putting {listed(names)} back on {rollout.old_charm}"
    else:
        step = f"refreshing {listed(names)} to {rollout.new_charm}"
    deadline = model.now + rollout.policy.timeout
    return record_progress(model, rollout, step, batch=tuple(map(Gate, names)), deadline=deadline)


def delete_rollout(model: ModelScope, application: str) -> None:
    """Each unit stays on the revision that it has."""
    if rollout := model.get(Rollout, application):
        reset_gates(model, rollout)
        model.delete(rollout)


def reset_gates(model: ModelScope, rollout: Rollout) -> tuple[Gate, ...]:
    """A check that is still running would hold up its unit's hooks."""
    for gate in rollout.batch:
        if gate.task is not None and (task := model.get(Task, gate.task)):
            cancel_task(model, task)
    return tuple(
        Gate(gate.unit, earlier_failure=_failure_of(model, gate)) for gate in rollout.batch
    )


def _failure_of(model: ModelScope, gate: Gate) -> str:
    """A resumed rollout clears it, and must not then take a stopped unit for a sound one."""
    unit = model.get(Unit, gate.unit)
    if unit and unit.failure and unit.failure.hook != AGENT_FAULT:
        return unit.failure.summary
    return "" if gate.passed else gate.check_failure or gate.earlier_failure
