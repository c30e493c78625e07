"""ApplicationOffers: making, finding, sharing and withdrawing offers."""

from typing import Literal

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.full_status import remote_endpoint
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json, hyphenated, without_blanks
from grigri.domain.errors import Invalid, NotFound, Unsupported, quoted
from grigri.domain.offers import parse_offer_url
from grigri.domain.times import timestamp
from grigri.wire import offers as wire
from grigri.wire.access import GrantOffers, RevokeOffers
from grigri.wire.models import FindModels, ModelInfo, ShowController

OFFERS = Facade("ApplicationOffers", (4, 5), "controller")

# The consumer's own login is its proof, but python-libjuju needs these keys to pass back.
_NO_MACAROON = {"signature": "", "location": "", "identifier": "", "caveats": ()}


class NewOffer(Params):
    model_tag: str
    application_name: str
    offer_name: str = ""
    endpoints: dict[str, str] = field(default_factory=dict)


class NewOffers(Params):
    offers: tuple[NewOffer, ...] = ()


class Filter(Params):
    owner_name: str = ""
    model_name: str = ""
    offer_name: str = ""  # a part of it


class Filters(Params):
    filters: tuple[Filter, ...] = ()


class Urls(Params):
    offer_urls: tuple[str, ...] = ()


class Withdrawal(Urls):
    force: bool = False


class ConsumeQuery(Params):
    offer_urls: Urls


class AccessChange(Params):
    user_tag: str
    action: Literal["grant", "revoke"]
    access: str
    offer_url: str


class AccessChanges(Params):
    changes: tuple[AccessChange, ...] = ()


@OFFERS.method("Offer")
async def offer(peer: Peer, params: NewOffers) -> Json:
    async def add(each: NewOffer) -> None:
        if any(alias != name for alias, name in each.endpoints.items()):
            raise Unsupported("an offered endpoint cannot have another name")
        request = wire.AddOffer(each.application_name, tuple(each.endpoints), each.offer_name)
        await peer.call(request, untag("model", each.model_tag))

    return await results(params.offers, add)


@OFFERS.method("ListApplicationOffers")
async def list_offers(peer: Peer, params: Filters) -> Json:
    found = []
    for model in await peer.call(FindModels()):
        filters = [each for each in params.filters or [Filter()] if _covers(each, model)]
        offers = await peer.call(wire.ListOffers(), model.uuid) if filters else []
        for each in offers:
            if any(wanted.offer_name in each.name for wanted in filters):
                found.append(_administered(each, model.uuid))
    return {"results": found}


@OFFERS.method("FindApplicationOffers")
async def find_offers(peer: Peer, params: Filters) -> Json:
    found: dict[str, Json] = {}
    for each in params.filters or [Filter()]:
        offers = await peer.call(wire.FindOffers(each.owner_name, each.model_name, each.offer_name))
        found |= {offer.url: _details(offer) for offer in offers}
    return {"results": list(found.values())}


@OFFERS.method("ApplicationOffers")
async def show_offers(peer: Peer, params: Urls) -> Json:
    async def show(url: str) -> Json:
        return {"result": await _look_up(peer, url)}

    return await results(params.offer_urls, show)


@OFFERS.method("GetConsumeDetails")
async def consume_details(peer: Peer, params: ConsumeQuery) -> Json:
    controller = await peer.call(ShowController())
    source = {"controller-tag": tag("controller", controller.uuid)}

    async def details(url: str) -> Json:
        found = await _look_up(peer, url)
        return {"offer": found, "macaroon": _NO_MACAROON, "external-controller": source}

    return await results(params.offer_urls.offer_urls, details)


@OFFERS.method("DestroyOffers")
async def destroy_offers(peer: Peer, params: Withdrawal) -> Json:
    async def destroy(text: str) -> None:
        url = parse_offer_url(text)
        model = f"{url.owner or peer.user}:{url.model}"
        await peer.call(wire.RemoveOffers((text,), params.force), model)

    return await results(params.offer_urls, destroy)


@OFFERS.method("ModifyOfferAccess")
async def modify_access(peer: Peer, params: AccessChanges) -> Json:
    async def modify(each: AccessChange) -> None:
        kind = GrantOffers if each.action == "grant" else RevokeOffers
        await peer.call(kind(untag("user", each.user_tag), each.access, (each.offer_url,)))

    return await results(params.changes, modify)


def _covers(wanted: Filter, model: ModelInfo) -> bool:
    owned = wanted.owner_name in ("", model.owner)
    return owned and wanted.model_name in ("", model.name)


async def _look_up(peer: Peer, text: str) -> Json:
    url = parse_offer_url(text)
    if url.controller:
        raise Invalid(f"the offer URL {quoted(text)} should not name a controller")
    for each in await peer.call(wire.FindOffers(url.owner or peer.user, url.model, url.offer)):
        if each.name == url.offer:
            return _details(each)
    raise NotFound(f"application offer {quoted(text)} not found")


def _details(offer: wire.OfferInfo) -> Json:
    users = offer.users.items()
    return {
        "offer-url": offer.url,
        "offer-name": offer.name,
        "application-description": offer.description,
        "endpoints": [remote_endpoint(each) for each in offer.endpoints.values()],
        "users": [without_blanks(hyphenated(each, user=name)) for name, each in users],
    }


def _administered(offer: wire.OfferDetails, model: str) -> Json:
    return _details(offer) | {
        "source-model-tag": tag("model", model),
        "application-name": offer.application,
        "charm-url": offer.charm,
        "connections": [_connection(each) for each in offer.connections],
    }


def _connection(connection: wire.OfferConnection) -> Json:
    status = connection.status
    return {
        "username": connection.username,
        "relation-id": connection.relation_id,
        "endpoint": connection.endpoint,
        "source-model-tag": tag("model", connection.source_model_uuid),
        "ingress-subnets": connection.ingress_subnets,
        "status": {
            "status": status.state,
            "info": status.message,
            "since": timestamp(status.since),
        },
    }
