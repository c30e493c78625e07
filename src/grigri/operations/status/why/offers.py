"""What is wrong with a consumed offer. It tells no more of the other model than `status` does."""

from dataclasses import replace

from grigri.operations.derived_status import relation_status
from grigri.operations.offers.lookup import active_offers, saas_status
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import RootCause
from grigri.store.records.offers import Consumer, Saas
from grigri.store.records.relations import Relation, Side
from grigri.wire.why import Link, Severity


def saas_cause(model: ModelScope, saas: Saas) -> RootCause | None:
    status = saas_status(model, saas)
    link = Link(saas.name, "saas", status.state, status.message)
    offer, removal = f"the offer {saas.url}", f"grigri remove-saas {saas.name}"
    if link.state == "terminated":
        advice = "Remove what stands for it here. If it is offered anew, consume it again."
        summary = f"{offer}, consumed as {saas.name}, has been removed"
        return RootCause(
            "error", summary, (link,), name="offer-removed", advice=advice, cures=(removal,)
        )
    if saas.refusal:
        advice = (
            "Fix that in the offer's model and integrate again, which clears this. To give the "
            f"offer up, with its relations, run '{removal}'."
        )
        return RootCause(
            "error",
            f"{offer} refused a relation: {link.message}",
            (link,),
            name="offer-refused",
            advice=advice,
        )
    if link.state not in ("error", "blocked"):
        return None
    severity: Severity = "error" if link.state == "error" else "blocked"
    advice = f"The cause is in another model: run 'grigri why -m {saas.url.rpartition('.')[0]}'."
    state = "in error" if severity == "error" else severity
    return RootCause(
        severity,
        f"{offer} is {state}: {link.message}",
        (link,),
        name="offer-unhealthy",
        advice=advice,
    )


def suspension_cause(model: ModelScope, relation: Relation) -> RootCause:
    number, status = relation.id, relation_status(model, relation)
    link = Link(relation.key, "relation", status.state, status.message)
    cause = RootCause(
        "warning",
        f"relation {number} is suspended: {status.message}",
        (link,),
        name="relation-suspended",
    )
    names = model.pluck(Side, lambda s: s.application, relation=number)
    removal = f"To end it for good, run 'grigri remove-relation {number}'."
    for saas in model.find(Saas, name=names):
        advice = f"Ask whoever administers the offer {saas.url} to resume it. {removal}"
        return replace(cause, severity="blocked", advice=advice)
    (consumer,) = model.find(Consumer, name=names)
    if any(t.is_open_to(consumer.user) for t in active_offers(model, serial=consumer.offer)):
        return replace(cause, advice=removal, cures=(f"grigri resume-relation {number}",))
    advice = f"It can be resumed once {consumer.user} may consume the offer again. {removal}"
    return replace(cause, advice=advice)
