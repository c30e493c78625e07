"""Application: bringing another model's offer in, and removing it again."""

from typing import Any

from grigri.controller.juju_api.facades.application_charms import APPLICATION
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.tags import untag
from grigri.controller.juju_api.params import Forcing, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Unsupported
from grigri.domain.offers import parse_offer_url
from grigri.wire.models import ShowController
from grigri.wire.offers import Consume, RemoveSaas


class Source(Params):
    controller_tag: str = ""
    # How to reach it, which only this controller is allowed to be.
    controller_alias: str = ""
    addrs: tuple[str, ...] = ()
    ca_cert: str = ""


class Consumption(Params):
    offer_url: str
    application_alias: str = ""
    external_controller: Source | None = None
    # What GetConsumeDetails said of the offer comes back, and the offer itself is read instead.
    offer_name: str = ""
    offer_uuid: str = ""
    source_model_tag: str = ""
    application_description: str = ""
    endpoints: tuple[Any, ...] = ()
    users: tuple[Any, ...] = ()
    macaroon: Any = None


class Consumptions(Params):
    args: tuple[Consumption, ...] = ()


class Removal(Forcing, kw_only=True):
    application_tag: str


class Removals(Params):
    applications: tuple[Removal, ...] = ()


@APPLICATION.method("Consume")
async def consume(peer: Peer, params: Consumptions) -> Json:
    own = (await peer.call(ShowController())).uuid

    async def consume_one(each: Consumption) -> None:
        url = each.offer_url
        if source := each.external_controller:
            if untag("controller", source.controller_tag) != own:
                raise Unsupported("grigri cannot consume an offer of another controller")
            url = str(parse_offer_url(url))  # The client may know this controller by any name.
        await peer.call(Consume(url, each.application_alias))

    return await results(params.args, consume_one)


@APPLICATION.method("DestroyConsumedApplications")
async def remove(peer: Peer, params: Removals) -> Json:
    async def remove_one(each: Removal) -> None:
        name = untag("application", each.application_tag)
        await peer.call(RemoveSaas((name,), each.force, each.no_wait))

    return await results(params.applications, remove_one)
