"""Offers as users list and find them."""

from uuid import UUID, uuid5

from grigri.domain.documents import without_blanks
from grigri.operations.access.grantees import grantees
from grigri.operations.derived_status import relation_status
from grigri.operations.offers.lookup import ActiveOffer, active_offers
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.models import Model
from grigri.store.records.offers import Consumer
from grigri.store.records.relations import Member, Relation, Side
from grigri.wire.offers import FindOffers, ListOffers, OfferConnection, OfferDetails, OfferInfo
from grigri.wire.users import Grantee


@route(access="read", writes=False)
def list_offers(model: ModelScope, _request: ListOffers) -> list[OfferDetails]:
    return [
        OfferDetails(
            **vars(_info(active)),
            application=active.application.name,
            charm=active.charm.url,
            connections=tuple(_connection(model, *each) for each in active.connections()),
        )
        for active in active_offers(model)
    ]


@route(access="login", writes=False)
def find_offers(scope: ControllerScope, request: FindOffers) -> list[OfferInfo]:
    wanted = {"owner": request.owner, "name": request.model}
    found = []
    for uuid in scope.pluck(Model, lambda m: m.uuid, **without_blanks(wanted)):
        for active in active_offers(scope.model(uuid)):
            interfaces = {endpoint.interface for endpoint in active.endpoints.values()}
            matches = request.offer in active.offer.name and request.interface in ("", *interfaces)
            if matches and active.level:
                found.append(_info(active))
    return sorted(found, key=lambda offer: offer.url)


def _info(active: ActiveOffer) -> OfferInfo:
    users = grantees(active.model, active.offer.users, active.level)
    return OfferInfo(
        name=active.offer.name,
        uuid=str(uuid5(UUID(active.model.record.uuid), f"offer {active.offer.serial}")),
        model_uuid=active.model.record.uuid,
        url=active.url,
        controller=active.model.controller.name,
        description=active.offer.description or active.charm.meta.description,
        access=active.level,
        endpoints=active.endpoints,
        users={user.name: Grantee(user.display_name, level) for user, level in users},
    )


def _connection(
    model: ModelScope, consumer: Consumer, side: Side, relation: Relation
) -> OfferConnection:
    bags = model.pluck(
        Member, lambda m: m.data, relation=relation.id, application=side.remote, present=True
    )
    subnets = {each.strip() for bag in bags for each in bag.get("egress-subnets", "").split(",")}
    status, ingress = relation_status(model, relation), tuple(sorted(subnets - {""}))
    return OfferConnection(
        consumer.source, consumer.user, relation.id, side.endpoint.name, status, ingress
    )
