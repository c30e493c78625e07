"""ApplicationOffers: making, finding, sharing and withdrawing offers."""

from typing import Literal

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.full_status import remote_endpoint
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.charm import Endpoint
from grigri.domain.documents import Json, hyphenated, without_blanks
from grigri.domain.errors import Invalid, NotFound, Unsupported, quoted
from grigri.domain.offers import parse_offer_url
from grigri.domain.times import timestamp
from grigri.wire import offers as wire
from grigri.wire.access import GrantOffers, RevokeOffers
from grigri.wire.models import FindModels, ShowController

OFFERS = Facade("ApplicationOffers", (4, 5), "controller")

# The consumer's own login is its proof, but clients need a well-formed macaroon to pass back.
_NO_MACAROON = {"signature": "00" * 32, "location": "", "identifier": "none", "caveats": ()}


class NewOffer(Params):
    model_tag: str
    application_name: str
    offer_name: str = ""
    application_description: str = ""
    endpoints: dict[str, str] = field(default_factory=dict)
    owner_tag: str = ""


class NewOffers(Params):
    offers: tuple[NewOffer, ...] = ()


class EndpointFilter(Params):
    name: str = ""
    interface: str = ""
    role: str = ""

    def matches(self, endpoint: Endpoint) -> bool:
        keys = self.__struct_fields__
        return all(getattr(self, key) in ("", getattr(endpoint, key)) for key in keys)


class Filter(Params):
    """Each part that is given must match. Of a list, any one item must."""

    owner_name: str = ""
    model_name: str = ""
    offer_name: str = ""  # a part of it, which ^ and $ may anchor
    application_name: str = ""
    application_description: str = ""  # a part of it
    endpoints: tuple[EndpointFilter, ...] = ()
    connected_users: tuple[str, ...] = ()
    allowed_users: tuple[str, ...] = ()

    def matches(self, offer: wire.OfferInfo) -> bool:
        url = parse_offer_url(offer.url)
        details = offer if isinstance(offer, wire.OfferDetails) else None
        connected = {each.username for each in details.connections} if details else set()
        consumers = {name for name, each in offer.users.items() if each.access != "read"}
        return (
            self.owner_name in ("", url.owner)
            and self.model_name in ("", url.model)
            and self.offer_name in f"^{offer.name}$"
            and self.application_name in ("", details and details.application)
            and self.application_description in offer.description
            and any(
                wanted.matches(each)
                for wanted in self.endpoints or [EndpointFilter()]
                for each in offer.endpoints.values()
            )
            and _names_any(self.connected_users, connected)
            and _names_any(self.allowed_users, consumers)
        )


class Filters(Params):
    filters: tuple[Filter, ...] = ()


class Urls(Params):
    offer_urls: tuple[str, ...] = ()
    bakery_version: int = 0  # No effect: it is for macaroons.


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
        if each.owner_tag and untag("user", each.owner_tag) != peer.user:
            raise Unsupported("an offer belongs to its maker", cure="grant others admin on it")
        request = wire.AddOffer(
            each.application_name,
            tuple(each.endpoints),
            each.offer_name,
            each.application_description,
        )
        await peer.call(request, untag("model", each.model_tag))

    return await results(params.offers, add)


@OFFERS.method("ListApplicationOffers")
async def list_offers(peer: Peer, params: Filters) -> Json:
    found: list[wire.OfferInfo] = []
    for model in await peer.call(FindModels()):
        if any(each.model_name in ("", model.name) for each in params.filters or [Filter()]):
            found += await peer.call(wire.ListOffers(), model.uuid)
    return _matching(found, params)


@OFFERS.method("FindApplicationOffers")
async def find_offers(peer: Peer, params: Filters) -> Json:
    return _matching(await _with_details(peer, await peer.call(wire.FindOffers())), params)


@OFFERS.method("ApplicationOffers")
async def show_offers(peer: Peer, params: Urls) -> Json:
    async def show(url: str) -> Json:
        [found] = await _with_details(peer, [await _look_up(peer, url)])
        return {"result": _document(found)}

    return await results(params.offer_urls, show)


@OFFERS.method("GetConsumeDetails")
async def consume_details(peer: Peer, params: ConsumeQuery) -> Json:
    controller = await peer.call(ShowController())
    source = {"controller-tag": tag("controller", controller.uuid)}

    async def details(url: str) -> Json:
        found = _document(await _look_up(peer, url))
        return {"offer": found, "macaroon": _NO_MACAROON, "external-controller": source}

    return await results(params.offer_urls.offer_urls, details)


@OFFERS.method("RemoteApplicationInfo")
async def remote_application_info(peer: Peer, params: Urls) -> Json:
    async def show(url: str) -> Json:
        found = await _look_up(peer, url)
        info = {
            "model-tag": tag("model", found.model_uuid),
            "name": found.name,
            "description": found.description,
            "offer-url": found.url,
            "source-model-label": parse_offer_url(found.url).model,
            "endpoints": [remote_endpoint(each) for each in found.endpoints.values()],
            "icon-url-path": "",
        }
        return {"result": info}

    return await results(params.offer_urls, show)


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


def _names_any(user_tags: tuple[str, ...], users: set[str]) -> bool:
    return not user_tags or any(untag("user", each) in users for each in user_tags)


def _matching(offers: list[wire.OfferInfo], params: Filters) -> Json:
    filters = params.filters or [Filter()]
    return {"results": [_document(o) for o in offers if any(f.matches(o) for f in filters)]}


async def _look_up(peer: Peer, text: str) -> wire.OfferInfo:
    url = parse_offer_url(text)
    if url.controller:
        raise Invalid(f"the offer URL {quoted(text)} should not name a controller")
    for each in await peer.call(wire.FindOffers(url.owner or peer.user, url.model, url.offer)):
        if each.name == url.offer:
            return each
    raise NotFound(f"application offer {quoted(text)} not found")


async def _with_details(peer: Peer, offers: list[wire.OfferInfo]) -> list[wire.OfferInfo]:
    """An offer of a model that the peer may read comes with its application and connections."""
    readable = {model.uuid for model in await peer.call(FindModels())}
    details: dict[str, wire.OfferInfo] = {}
    for model in readable & {each.model_uuid for each in offers}:
        details |= {each.uuid: each for each in await peer.call(wire.ListOffers(), model)}
    return [details.get(each.uuid, each) for each in offers]


def _document(offer: wire.OfferInfo) -> Json:
    users = offer.users.items()
    document: Json = {
        "source-model-tag": tag("model", offer.model_uuid),
        "offer-uuid": offer.uuid,
        "offer-url": offer.url,
        "offer-name": offer.name,
        "application-description": offer.description,
        "endpoints": [remote_endpoint(each) for each in offer.endpoints.values()],
        "users": [without_blanks(hyphenated(each, user=name)) for name, each in users],
    }
    if isinstance(offer, wire.OfferDetails):
        document |= {
            "application-name": offer.application,
            "charm-url": offer.charm,
            "connections": [_connection(each) for each in offer.connections],
        }
    return document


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
