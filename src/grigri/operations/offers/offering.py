"""Making an offer, and removing an offer or a consumed one."""

from collections.abc import Iterator

from grigri.domain.charm import CharmMeta
from grigri.domain.errors import Conflict, Invalid, NotFound, failing_to, quoted
from grigri.domain.names import check_application
from grigri.domain.offers import is_offer_url, parse_offer_url
from grigri.domain.status import clipped
from grigri.operations.dry_run.formatters import access_changes, field_changes, formatter
from grigri.operations.offers.lookup import ActiveOffer, active_offers, consumable_offer
from grigri.operations.removal.removal import (
    force_deadline,
    force_relations,
    mark_application_dying,
    mark_relation_dying,
)
from grigri.operations.rollouts.guards import require_shared_endpoints
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.offers import Offer, Saas
from grigri.store.transaction import Transaction
from grigri.wire.offers import AddOffer, RemoveOffers, RemoveSaas
from grigri.wire.requests import Outcome


@route(access="admin", writes=True)
def offer(model: ModelScope, request: AddOffer) -> Outcome:
    with failing_to(f"offer {quoted(request.application)}"):
        application = model.application(request.application)
        if application.life == "dying":
            raise Conflict("it is being removed")
        name = check_application(request.name or application.name)
        endpoints = tuple(sorted(set(request.endpoints)))
        _check_endpoints(model.meta(application), endpoints)
        require_shared_endpoints(model, application.name, endpoints)
        description = clipped(request.description)
        if known := active_offers(model, name=name):
            _check_change(known[0], application.name, endpoints)
            model.update(known[0].offer, endpoints=endpoints, description=description)
        else:
            serial, user = model.next_number("offer"), model.context.user
            users = {user: "admin"}
            model.put(Offer(name, serial, application.name, endpoints, users, user, description))
    url = active_offers(model, name=name)[0].url
    model.note(
        f'Application "{application.name}" endpoints [{", ".join(endpoints)}] available at "{url}"'
    )
    return model.outcome()


def _check_endpoints(meta: CharmMeta, names: tuple[str, ...]) -> None:
    declared = meta.all_endpoints
    fit = sorted(n for n, e in declared.items() if e.role != "peer" and e.scope == "global")
    cure = f"use {', '.join(fit)}"
    if not names:
        raise Invalid("no endpoint is named", cure=cure)
    for name in names:
        if name not in declared:
            raise NotFound(f"it has no {quoted(name)} relation", cure=cure)
        if name not in fit:
            kind = "a peer endpoint" if declared[name].role == "peer" else "container-scoped"
            raise Conflict(f'"{name}" is {kind}, and cannot reach another model', cure=cure)


def _check_change(old: ActiveOffer, application: str, endpoints: tuple[str, ...]) -> None:
    if old.application.name != application:
        raise Conflict(
            f'the offer "{old.offer.name}" already exists, for "{old.application.name}"',
            cure="give this one another name",
        )
    for side in old.living_sides():
        if side.endpoint.name not in endpoints:
            raise Conflict(
                f'the endpoint "{side.endpoint.name}" has consumers',
                cure=f"keep it in the offer, or run 'grigri remove-relation {side.relation}'",
            )


@formatter(Offer)
def format_offer(_store: Transaction, old: Offer | None, new: Offer | None) -> Iterator[str]:
    if old and new:
        yield from field_changes(f"offer {new.name}", old, new, "application endpoints description")
        yield from access_changes(f"offer {new.name}", old.users, new.users)
    elif new:
        yield f"add offer {new.name} of {new.application}:{','.join(new.endpoints)}"
    elif old:
        yield f"remove offer {old.name}"


@route(access="admin", writes=True, command_set="remove-object")
def remove_offers(model: ModelScope, request: RemoveOffers) -> Outcome:
    for active in [_own_offer(model, word) for word in request.offers]:
        sides = active.living_sides()
        if sides and not request.force:
            raise Conflict(
                f'cannot delete application offer "{active.offer.name}": '
                f"offer has {len(sides)} relation{'s' * (len(sides) > 1)}",
                cure="add --force to remove them with it",
            )
        for side in sides:
            mark_relation_dying(model, side.relation, force=False)
        model.delete(active.offer)
    return model.outcome()


@route(access="write", writes=True, command_set="remove-object")
def remove_saas(model: ModelScope, request: RemoveSaas) -> Outcome:
    force_at = force_deadline(model, request.force, request.no_wait)
    for name in request.names:
        if not model.exists(Saas, name=name):
            raise NotFound(
                f"saas application {quoted(name)} not found",
                cure="run 'grigri status' to list them",
            )
    for name in dict.fromkeys(request.names):
        mark_application_dying(model, name, None)
        if force_at is not None:
            force_relations(model, name, force_at)
    return model.outcome()


def _own_offer(model: ModelScope, word: str) -> ActiveOffer:
    with failing_to(f"remove offer {quoted(word)}"):
        if is_offer_url(word):
            active = consumable_offer(model, parse_offer_url(word))
            if active.model.record.uuid != model.record.uuid:
                raise Invalid("all offers must be of one model", cure="run the command for each")
            return active
        for active in active_offers(model, name=word):
            return active
        raise NotFound("application offer not found", cure="run 'grigri offers' to list them")
