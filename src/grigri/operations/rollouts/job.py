"""The job that drives a rollout. Each run takes the planner's next step, in one transaction."""

from collections.abc import Iterator
from dataclasses import replace

from grigri.domain.rollouts.health import Gate, UnitHealth
from grigri.domain.rollouts.planner import Begin, Fail, Finish, Pass, Wait, next_step
from grigri.domain.rollouts.policy import MOVING, RolloutState
from grigri.domain.status import clipped
from grigri.domain.tasks import EXEC_ACTION
from grigri.operations.applications.refresh import end_obsolete_peer_relations
from grigri.operations.change_history.recording import recording
from grigri.operations.rollouts.observing import is_stopped, observe
from grigri.operations.rollouts.progress import listed, record_progress
from grigri.operations.rollouts.rollback import turn_back
from grigri.operations.rollouts.turns import begin_batch, release_units, reset_gates
from grigri.operations.scope import ModelScope
from grigri.operations.tasks.tasks import enqueue
from grigri.store.records.applications import Application, Unit
from grigri.store.records.jobs import Job
from grigri.store.records.rollouts import Rollout

POLL_SECONDS = 1.0
_MOST_UNHEALTHY = 20
_SHORTEST_OUTAGE = 5.0


def advance_rollout(model: ModelScope, application: str) -> float | None:
    rollout = model.get(Rollout, application)
    if rollout is None or rollout.state not in MOVING:
        return None
    rollout = _without_unwatched_time(model, rollout)
    snapshot = observe(model, rollout)
    rollout = _without_removed(model, rollout, {unit.name for _, unit in snapshot.batch})
    match step := next_step(replace(snapshot, deadline=rollout.deadline)):
        case Begin(units):
            begin_batch(model, rollout, [_note_status(model, rollout, each) for each in units])
        case Wait(reason):
            record_progress(
                model, rollout, message=reason, batch=tuple(_gates(model, rollout, step))
            )
        case Pass():
            _pass(model, rollout, step)
            return model.now
        case Fail():
            name = "roll-back-rollout" if _turns_back(rollout, step) else "stop-rollout"
            with recording(model, name, on_behalf_of=rollout.user):
                _fail(model, rollout, step)
        case Finish():
            with recording(model, "end-rollout", on_behalf_of=rollout.user):
                _finish(model, rollout)
            return None
    return model.now + POLL_SECONDS


def _without_unwatched_time(model: ModelScope, rollout: Rollout) -> Rollout:
    """An outage that is too short to reset a model's timers may still outlast a batch's limit."""
    job = model.get(Job, "rollout", rollout.application)
    if job is None or (late := model.now - job.due) < _SHORTEST_OUTAGE:
        return rollout
    deadline = min(rollout.deadline + late, model.now + rollout.policy.timeout)
    return model.update(rollout, deadline=deadline)


def _without_removed(model: ModelScope, rollout: Rollout, alive: set[str]) -> Rollout:
    if not (gone := tuple(gate for gate in rollout.batch if gate.unit not in alive)):
        return rollout
    reset_gates(model, replace(rollout, batch=gone))
    return record_progress(
        model,
        rollout,
        f"going on without the removed {listed([gate.unit for gate in gone])}",
        batch=tuple(gate for gate in rollout.batch if gate.unit in alive),
        deadline=model.now + rollout.policy.timeout,
    )


def _note_status(model: ModelScope, rollout: Rollout, health: UnitHealth) -> Unit:
    """A hook that failed may have left its unit in maintenance, which is nothing to return to."""
    unit = model.one(Unit, health.name)
    if rollout.going_back:
        return unit
    is_cut_short = health.failure and health.workload == "maintenance"
    return model.update(unit, status_before="active" if is_cut_short else health.workload)


def _gates(model: ModelScope, rollout: Rollout, step: Wait) -> Iterator[Gate]:
    """With the checks started that are due."""
    tasks = {}
    if step.checks:
        policy = rollout.policy
        parameters = {"command": policy.check, "timeout": int(policy.timeout * 1e9)}
        receivers = [(name, model.one(Unit, name).machine, False) for name in step.checks]
        operation = enqueue(model, EXEC_ACTION, parameters, "", receivers)
        tasks = {task.receiver: task.id for task in operation.tasks}
    return (replace(gate, task=tasks.get(gate.unit, gate.task)) for gate in step.gates)


def _pass(model: ModelScope, rollout: Rollout, step: Pass) -> None:
    reset_gates(model, rollout)  # A stopped unit may have a check that is still to run.
    done = rollout.done + len(rollout.batch)
    verb = "are" if len(step.units) > 1 else "is"
    said = [f"{listed(step.units)} {verb} healthy"] if step.units else []
    said += [f"not waiting for {each}" for each in step.lost[:1]]
    said += [f"{each} is stopped, and changes when it starts" for each in step.stopped]
    record_progress(
        model,
        rollout,
        f"{'; '.join(said)} ({done} of {rollout.total})",
        batch=(),
        done=done,
        unhealthy=(*rollout.unhealthy, *step.lost)[:_MOST_UNHEALTHY],
        deadline=model.now + rollout.policy.timeout,
    )


def _turns_back(rollout: Rollout, step: Fail) -> bool:
    return not rollout.going_back and step.was_changed and rollout.policy.on_failure == "rollback"


def _fail(model: ModelScope, rollout: Rollout, step: Fail) -> None:
    cause = clipped(f"{step.unit}: {step.reason}")
    if rollout.going_back:
        _fail_going_back(model, rollout, cause)
    elif _turns_back(rollout, step):
        turn_back(model, record_progress(model, rollout, failure=cause), cause, step.unit)
    else:
        batch = reset_gates(model, rollout)
        record_progress(model, rollout, cause, state="failed", failure=cause, batch=batch)


def _fail_going_back(model: ModelScope, rollout: Rollout, cause: str) -> None:
    """If the old revision does not work either, the units that still do are left alone."""
    if model.exists(Unit, application=rollout.application, held_at=rollout.source, life="alive"):
        step = f"not healthy after its rollback: {cause}"
        record_progress(model, rollout, step, state="failed", batch=reset_gates(model, rollout))
    else:
        unhealthy = (*rollout.unhealthy, cause)
        _finish(model, record_progress(model, rollout, unhealthy=unhealthy))


def _finish(model: ModelScope, rollout: Rollout) -> None:
    name = rollout.application
    end_obsolete_peer_relations(model, model.one(Application, name))
    state: RolloutState = "completed"
    step = f"all units run {rollout.new_charm}"
    if rollout.going_back:
        state = "aborted" if rollout.aborted else "rolled-back"
        step = f"rolled back to {rollout.old_charm}"
        # Units that are being removed got no turn, and the new charm may be unable to remove them.
        dying = model.find(Unit, application=name, held_at=rollout.source, life="dying")
        release_units(model, dying)
    elif model.exists(Unit, is_stopped(model), application=name):
        step += ", or will when their machines start"
    if rollout.unhealthy:
        step += f", but not healthy again: {'; '.join(rollout.unhealthy)}"
    record_progress(
        model, rollout, step, state=state, batch=(), total=rollout.done + len(rollout.batch)
    )
