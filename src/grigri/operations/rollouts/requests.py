"""Pausing, resuming and aborting a rollout."""

from grigri.domain.errors import Conflict, failing_to, quoted
from grigri.domain.rollouts.policy import MOVING
from grigri.operations.rollouts.guards import unfinished_rollout
from grigri.operations.rollouts.observing import is_stopped
from grigri.operations.rollouts.progress import record_progress
from grigri.operations.rollouts.rollback import turn_back
from grigri.operations.rollouts.turns import reset_gates, retry_failed_hooks
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.rollouts import Rollout
from grigri.wire.requests import Outcome
from grigri.wire.rollouts import AbortRollout, PauseRollout, ResumeRollout


@route(access="write", writes=True)
def pause_rollout(model: ModelScope, request: PauseRollout) -> Outcome:
    rollout = _rollout_to(model, "pause", request.application)
    if rollout.state in MOVING:
        step = f"paused by {model.context.user}"
        record_progress(model, rollout, step, state="paused", batch=reset_gates(model, rollout))
    name = rollout.application
    model.note(f"The rollout of {name} is paused; 'grigri refresh {name} --resume' continues it")
    return model.outcome()


@route(access="write", writes=True)
def resume_rollout(model: ModelScope, request: ResumeRollout) -> Outcome:
    """The batch gets its whole time again, and the changed units' failed hooks another try."""
    rollout = _rollout_to(model, "resume", request.application)
    if rollout.state not in MOVING:
        batch = reset_gates(model, rollout)
        # A stopped unit could not show that it is cured, so its failure stands.
        only = [] if rollout.going_back else [~is_stopped(model)]
        retry_failed_hooks(model, rollout.application, *only)
        record_progress(
            model,
            rollout,
            f"resumed by {model.context.user}",
            state="rolling-back" if rollout.going_back else "running",
            failure=rollout.failure if rollout.going_back else "",
            deadline=model.now + rollout.policy.timeout,
            batch=batch,
        )
    return model.outcome()


@route(access="write", writes=True)
def abort_rollout(model: ModelScope, request: AbortRollout) -> Outcome:
    rollout = _rollout_to(model, "abort", request.application)
    if rollout.going_back:
        return resume_rollout(model, ResumeRollout(rollout.application))
    with failing_to(f"abort the rollout of {quoted(rollout.application)}"):
        rollout = record_progress(model, rollout, aborted=True)
        turn_back(model, rollout, f"aborted by {model.context.user}")
    return model.outcome()


def _rollout_to(model: ModelScope, verb: str, application: str) -> Rollout:
    name = model.application(application).name
    if rollout := unfinished_rollout(model, name):
        return rollout
    other = "--rollback' undoes its last refresh" if verb == "abort" else "--rolling' starts one"
    raise Conflict(
        f"cannot {verb} a rollout of {quoted(name)}: none is under way",
        cure=f"'grigri refresh {name} {other}",
    )
