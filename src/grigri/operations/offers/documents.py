"""Offers and consumed offers as documents, with Juju's keys."""

from collections import defaultdict

from grigri.domain.charm import Endpoint
from grigri.domain.documents import without_blanks
from grigri.domain.status import CharmStatus, Status
from grigri.operations.access.grantees import grantees
from grigri.operations.derived_status import application_status, relation_status, workload_status
from grigri.operations.offers.terms import Terms, standing_offers, terms_of
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model
from grigri.store.records.offers import Consumer, Saas
from grigri.store.records.relations import Member, Relation, Side
from grigri.wire.offers import FindOffers, ListOffers
from grigri.wire.requests import Document


@route(access="read", writes=False)
def list_offers(model: ModelScope, _request: ListOffers) -> Document:
    return {terms.offer.name: _listed(terms) for terms in standing_offers(model)}


@route(access="login", writes=False)
def find_offers(scope: ControllerScope, request: FindOffers) -> Document:
    wanted = {"owner": request.owner, "name": request.model}
    found = {}
    for uuid in scope.pluck(Model, lambda m: m.uuid, **without_blanks(wanted)):
        for terms in standing_offers(scope.model(uuid)):
            interfaces = {endpoint.interface for endpoint in terms.endpoints.values()}
            matches = request.offer in terms.offer.name and request.interface in ("", *interfaces)
            if matches and terms.level:
                found[f"{scope.controller.name}:{terms.url}"] = _found(terms)
    return dict(sorted(found.items()))


def offer_status(terms: Terms) -> Document:
    relations = [relation for _, _, relation in terms.connections()]
    counts = {
        "total-connected-count": len(relations),
        "active-connected-count": sum(r.life == "alive" and not r.suspension for r in relations),
    }
    return {
        "application": terms.application.name,
        "charm": terms.charm.url,
        **without_blanks(counts),
        "endpoints": _endpoints(terms.endpoints),
    }


def saas_status(model: ModelScope, saas: Saas) -> Document:
    application = model.one(Application, saas.name)
    relations = defaultdict(list)
    for side in sorted(model.find(Side, application=saas.name), key=lambda side: side.remote):
        relations[side.endpoint.name].append(side.remote)
    status: Status | CharmStatus
    if (terms := terms_of(model, saas)) and terms.is_open_to(saas.user):
        status = saas.refusal or _offered_status(terms)
    elif terms:
        lost = Status("unknown", f"{saas.user} lost access to the offer", application.since)
        status = saas.refusal or lost
    else:
        status = Status("terminated", "offer has been removed", application.since)
    return without_blanks(
        {
            "url": saas.url,
            "endpoints": _endpoints(model.meta(application).endpoints),
            "life": application.life if application.life != "alive" else "",
            "application-status": without_blanks(
                {"current": status.state, "message": status.message, "since": status.since}
            ),
            "relations": dict(relations),
        }
    )


def _offered_status(terms: Terms) -> Status | CharmStatus:
    units = terms.model.find(Unit, application=terms.application.name)
    workloads = (workload_status(unit, terms.model.one(Machine, unit.machine)) for unit in units)
    return application_status(terms.application, workloads)


def _listed(terms: Terms) -> Document:
    return without_blanks(
        {
            "application": terms.application.name,
            "store": terms.model.controller.name,
            "charm": terms.charm.url,
            "offer-url": terms.url,
            "endpoints": _endpoints(terms.endpoints),
            "connections": [_connection(terms.model, *each) for each in terms.connections()],
            "users": _users(terms),
        }
    )


def _found(terms: Terms) -> Document:
    return {
        **without_blanks({"description": terms.charm.meta.description}),
        "access": terms.level,
        "endpoints": _endpoints(terms.endpoints),
        "users": _users(terms),
    }


def _connection(model: ModelScope, consumer: Consumer, side: Side, relation: Relation) -> Document:
    bags = model.pluck(
        Member, lambda m: m.data, relation=relation.id, application=side.remote, present=True
    )
    subnets = {each.strip() for bag in bags for each in bag.get("egress-subnets", "").split(",")}
    status = relation_status(model, relation)
    return {
        "source-model-uuid": consumer.source,
        "username": consumer.user,
        "relation-id": relation.id,
        "endpoint": side.endpoint.name,
        "status": without_blanks(
            {"current": status.state, "message": status.message, "since": status.since}
        ),
        **without_blanks({"ingress-subnets": sorted(subnets - {""})}),
    }


def _endpoints(endpoints: dict[str, Endpoint]) -> Document:
    return {name: {"interface": e.interface, "role": e.role} for name, e in endpoints.items()}


def _users(terms: Terms) -> Document:
    return {
        user.name: without_blanks({"display-name": user.display_name, "access": level})
        for user, level in grantees(terms.model, terms.offer.users, terms.level)
    }
