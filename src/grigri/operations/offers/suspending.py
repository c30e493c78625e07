"""Suspending a relation to an offer. Units leave it as if it were removed, and it can be resumed.

The offering model's half decides, and the mirror tells the other. From the commit on, none of the
offer's data or secrets reach the consuming model.
"""

from grigri.domain.errors import Conflict, Denied, failing_to
from grigri.domain.status import Status, clipped
from grigri.operations.offers.lookup import ActiveOffer, active_offers
from grigri.operations.relations.changes import wake_relation
from grigri.operations.relations.relations import find_relation
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.revisions import wake_readers
from grigri.store.records.offers import Consumer, MirrorMark
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.records.secrets import SecretGrant
from grigri.wire.offers import ResumeRelations, SuspendRelations
from grigri.wire.requests import Outcome


@route(access="write", writes=True)
def suspend_relations(model: ModelScope, request: SuspendRelations) -> Outcome:
    reason = clipped(request.message.strip()) or f"suspended by {model.context.user}"
    for number in request.ids:
        with failing_to(f"suspend relation {number}"):
            _, _, relation = _connection(model, number)
        if not relation.suspension:
            set_suspension(model, relation, Status("suspended", reason, model.now))
    return model.outcome()


@route(access="write", writes=True)
def resume_relations(model: ModelScope, request: ResumeRelations) -> Outcome:
    for number in request.ids:
        with failing_to(f"resume relation {number}"):
            active, consumer, relation = _connection(model, number)
            if not active.is_open_to(consumer.user):
                raise Denied(
                    f"permission denied: {consumer.user} may not consume {active.url}",
                    cure=f"give that access back, or run 'grigri remove-relation {number}'",
                )
        if relation.suspension:
            set_suspension(model, relation, None)
            model.delete_where(MirrorMark, relation=number)  # The other half is told everything.
    return model.outcome()


def suspend_revoked(active: ActiveOffer) -> None:
    """Suspend the relations of the users who may consume the offer no longer."""
    model = active.model
    for consumer, _, relation in active.connections():
        # One that is being removed too, as its secrets last as long as its hooks take.
        if not relation.suspension and not active.is_open_to(consumer.user):
            reason = f"{consumer.user} lost access to the offer"
            set_suspension(model, relation, Status("suspended", reason, model.now))
            model.note(f"Suspended relation {relation.id} of {consumer.user} to {active.url}")


def set_suspension(model: ModelScope, relation: Relation, suspension: Status | None) -> None:
    model.update(relation, suspension=suspension)
    if suspension is None:
        # A unit that has left has forgotten the members, and hears only of those that change.
        model.update_where(Member, {"changed": model.revision}, relation=relation.id)
    wake_relation(model, relation.id)
    for secret in set(model.pluck(SecretGrant, lambda g: g.secret, relation=relation.id)):
        wake_readers(model, secret)


def _connection(model: ModelScope, number: int) -> tuple[ActiveOffer, Consumer, Relation]:
    relation = find_relation(model, [str(number)])
    if relation.life == "dying":
        raise Conflict("it is being removed")
    applications = model.pluck(Side, lambda s: s.application, relation=number)
    for consumer in model.find(Consumer, name=applications):
        for active in active_offers(model, serial=consumer.offer):
            return active, consumer, relation
    raise Conflict(
        f'"{relation.key}" is not associated with an offer of this model',
        cure="use the offering model, and an id that 'grigri offers -m MODEL' lists",
    )
