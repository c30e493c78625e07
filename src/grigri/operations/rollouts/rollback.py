"""Going back: `refresh --rollback`, and a rollout that turns round."""

from grigri.domain.charm_urls import origin_of
from grigri.domain.errors import Conflict, failing_to, quoted
from grigri.domain.rollouts.compatibility import check_side_by_side
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.operations.applications.base import change_base
from grigri.operations.applications.refresh import (
    change_charm,
    check_may_refresh,
    end_obsolete_peer_relations,
    reach_units,
)
from grigri.operations.applications.revisions import (
    forget_revision,
    previous_revision,
    prune_revisions,
)
from grigri.operations.rollouts.guards import unfinished_rollout
from grigri.operations.rollouts.progress import record_progress
from grigri.operations.rollouts.turns import (
    begin_batch,
    hold_units,
    release_units,
    reset_gates,
    retry_failed_hooks,
)
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.rollouts import PastRevision, Rollout
from grigri.wire.applications import Refresh
from grigri.wire.requests import Outcome
from grigri.wire.rollouts import RollBack


@route(access="write", writes=True)
def roll_back(model: ModelScope, request: RollBack) -> Outcome:
    application = model.application(request.application)
    with failing_to(f"roll back {quoted(name := application.name)}"):
        if not request.rolling and (rollout := unfinished_rollout(model, name)):
            _abort_at_once(model, rollout)
        else:
            check_may_refresh(model, application, request.rolling)
            _return_to_previous(model, name, request.rolling)
    model.note(f"Rolling {name} back to {model.application(name).charm}")
    return model.outcome()


def _return_to_previous(model: ModelScope, name: str, rolling: RolloutPolicy | None) -> None:
    if (previous := previous_revision(model, name)) is None:
        raise Conflict("it has no earlier revision", cure="refresh it with --path or --revision")
    meta = model.charm(previous.charm).meta
    if rolling:
        check_side_by_side(model.meta(model.application(name)), meta, None)
    reach_units(model, _restore(model, previous, rolling, rejected=True), rolling)
    application = model.application(name)
    bases = {application.base, application.asked_base}
    if meta.bases and bases.isdisjoint({previous.base, *meta.bases}):
        change_base(model, application, previous.base, force=True)
    if not rolling:
        retry_failed_hooks(model, name)
    _forget_restored(model, previous)


def _abort_at_once(model: ModelScope, rollout: Rollout) -> None:
    if not rollout.going_back:
        rollout = _swap_revisions(model, rollout)
    name = rollout.application
    release_units(model, model.find(Unit, application=name, held_at=rollout.source))
    retry_failed_hooks(model, name)
    end_obsolete_peer_relations(model, model.one(Application, name))
    step = f"rolled back to {rollout.old_charm} at once by {model.context.user}"
    record_progress(
        model, rollout, step, state="aborted", aborted=True, batch=(), done=rollout.total
    )


def turn_back(model: ModelScope, rollout: Rollout, step: str, culprit: str = "") -> Rollout:
    """The batch that is in doubt goes back now, and the units that passed then follow in turn."""
    first = sorted({*(gate.unit for gate in rollout.batch), culprit})
    rollout = record_progress(model, _swap_revisions(model, rollout), step, state="rolling-back")
    units = model.find(Unit, name=first, held_at=rollout.source, life="alive")
    return begin_batch(model, rollout, units) if units else rollout


def _swap_revisions(model: ModelScope, rollout: Rollout) -> Rollout:
    """The application gets its old revision again, and the changed units are held at the new."""
    reset_gates(model, rollout)
    old = model.one(PastRevision, rollout.application, rollout.source)
    # If it is a rolling rollback that failed, the revision that it sought is still the previous.
    new = _restore(model, old, rollout.policy, rejected=not old.rejected)
    hold_units(model, new)
    _forget_restored(model, old)
    return record_progress(model, rollout, source=new.number, going_back=True, batch=(), done=0)


def _restore(
    model: ModelScope, past: PastRevision, rolling: RolloutPolicy | None, *, rejected: bool
) -> PastRevision:
    """The application has run that charm, so it is not checked against its machines again."""
    application, charm = model.one(Application, past.application), model.charm(past.charm)
    request = Refresh(
        application.name,
        charm.digest,
        origin_of(charm.url, past.channel),
        force=True,
        force_units=True,
        url=charm.url,
        kept=past.number,
        rolling=rolling,
    )
    return change_charm(model, application, request, rejected=rejected)


def _forget_restored(model: ModelScope, past: PastRevision) -> None:
    """It is the application's own again, so the next rollback goes further back."""
    model.update_where(Unit, {"held_at": None}, application=past.application, held_at=past.number)
    forget_revision(model, past)
    prune_revisions(model, past.application)
