"""Offers and consumed offers as documents, with Juju's keys."""

from grigri.domain.charm import Endpoint
from grigri.domain.documents import without_blanks
from grigri.operations.access.grantees import grantees
from grigri.operations.derived_status import relation_status
from grigri.operations.offers.terms import Terms, standing_offers
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.models import Model
from grigri.store.records.offers import Consumer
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
