"""A rollout's progress: how it is recorded, and how it is shown."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from grigri.domain.errors import first_few
from grigri.domain.rollouts.policy import MOVING, UNFINISHED
from grigri.domain.status import clipped
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.route import route
from grigri.operations.scope import KeepWaiting, ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.jobs import Job
from grigri.store.records.rollouts import Rollout
from grigri.wire.rollouts import AwaitRollouts, RolloutStatus

_KEPT_STEPS = 20
_MOST_NAMED = 5


def record_progress(model: ModelScope, rollout: Rollout, step: str = "", **changes: Any) -> Rollout:
    """Nothing is written unless something differs. A step is also the message, by default."""
    if step:
        steps = (*rollout.steps, clipped(step))[-_KEPT_STEPS:]
        changes = {"message": step, "steps": steps, "step_count": rollout.step_count + 1} | changes
    if "message" in changes:
        changes["message"] = clipped(changes["message"])
    after = replace(rollout, **changes)
    if after.state in UNFINISHED:
        waiting = model.count(
            Unit, application=rollout.application, held_at=after.source, life="alive"
        )
        changes["total"] = after.done + len(after.batch) + waiting
    if after.state != rollout.state:
        changes["since"] = model.now
        if after.state in MOVING:
            model.schedule("rollout", rollout.application)
    if replace(rollout, **changes) == rollout:
        return rollout
    return model.update(rollout, changed=model.revision, **changes)


def listed(units: Sequence[str]) -> str:
    return first_few(units, _MOST_NAMED)


def rollout_status(rollout: Rollout) -> RolloutStatus:
    return RolloutStatus(
        id=rollout.id,
        changed=rollout.changed,
        state=rollout.state,
        since=rollout.since,
        message=rollout.message,
        old_charm=rollout.old_charm,
        new_charm=rollout.new_charm,
        done=rollout.done,
        total=rollout.total,
        batch=tuple(gate.unit for gate in rollout.batch),
        going_back=rollout.going_back,
        failure=rollout.failure,
        unhealthy=rollout.unhealthy,
        steps=rollout.steps,
        step_count=rollout.step_count,
    )


@route(access="read", writes=False)
def await_rollouts(
    model: ModelScope, request: AwaitRollouts
) -> dict[str, RolloutStatus] | KeepWaiting[dict[str, RolloutStatus]]:
    errors = dict(model.pluck(Job, lambda j: (j.subject, j.error), kind="rollout"))
    found = {
        each.application: replace(rollout_status(each), job_error=errors.get(each.application, ""))
        for each in model.find(Rollout)
        if each.application in request.applications
    }
    has_news = {name: each.changed for name, each in found.items()} != request.seen
    return found if has_news else KeepWaiting(found)


@formatter(Rollout)
def format_rollout(_model: ModelScope, old: Rollout | None, new: Rollout | None) -> Iterator[str]:
    """The check and a hook's output may hold a secret, and are left out."""
    if new is None:
        return
    subject, policy = f"the rollout of {new.new_charm} to {new.application}", new.policy
    if old is None or old.id != new.id:
        units = f"{new.total} unit{'s' * (new.total != 1)}, {policy.batch} at a time"
        yield f"start {subject}: {units}" + ", with a check" * bool(policy.check)
    elif new.aborted and not old.aborted:
        yield f"abort {subject}"
    elif new.failure and not old.failure:
        unit = new.failure.partition(":")[0]
        yield f"{'roll back' if new.going_back else 'pause'} {subject}, which failed at {unit}"
    elif new.state not in UNFINISHED:
        yield f"end {subject}: {new.state}" + ", with unhealthy units" * bool(new.unhealthy)
    elif old.state != new.state:
        yield f"{'resume' if new.state in MOVING else 'pause'} {subject}"
