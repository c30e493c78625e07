"""Rollouts that are under way or paused, for `why` and `wait`."""

from collections.abc import Collection

from grigri.domain.names import application_of
from grigri.domain.rollouts.policy import UNFINISHED
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import RootCause
from grigri.store.records.rollouts import Rollout
from grigri.wire.why import Link


def rollout_causes(model: ModelScope, names: Collection[str]) -> list[RootCause]:
    """Of the named applications, or those of the named units. With no names, all."""
    wanted = set(map(application_of, names))
    rollouts = model.find(Rollout, state=UNFINISHED)
    return [_cause(each) for each in rollouts if not names or each.application in wanted]


def _cause(rollout: Rollout) -> RootCause:
    name, command = rollout.application, f"grigri refresh {rollout.application}"
    kind, charm = (
        ("rollback", rollout.old_charm) if rollout.going_back else ("rollout", rollout.new_charm)
    )
    subject = f"the {kind} of {name}"
    progress = f"{rollout.done} of {rollout.total} units are on {charm} and healthy"
    chain = (Link(name, "application", rollout.state, progress),)
    has_turned = rollout.going_back and rollout.failure
    evidence = (f"{rollout.new_charm} failed on {rollout.failure}",) if has_turned else ()
    if rollout.going_back:
        otherwise = f"'{command} --rollback' puts the other units back at once"
    else:
        otherwise = f"'{command} --abort' puts the changed units back"
    cures = (f"{command} --resume",)
    if rollout.state == "failed":
        summary = f"{subject} is paused at a failure: {rollout.message}"
        advice = f"Cure that unit or remove it, then go on with the command; or {otherwise}."
        return RootCause(
            "error", summary, chain, evidence, advice=advice, cures=cures, name="rollout-failed"
        )
    if rollout.state == "paused":
        advice = f"The command continues it; or {otherwise}."
        summary = f"{subject} is {rollout.message}"
        return RootCause(
            "blocked", summary, chain, evidence, advice=advice, cures=cures, name="rollout-paused"
        )
    advice = f"It goes on by itself. '{command} --pause' stops it, and {otherwise}."
    summary = f"{subject} is under way: {rollout.message}"
    return RootCause("waiting", summary, chain, evidence, advice=advice, name="rollout-running")
