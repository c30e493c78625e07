"""Resources: announcing those of a deploy or a refresh, and listing an application's."""

from base64 import b64encode
from typing import Literal

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.origins import GivenOrigin
from grigri.controller.juju_api.formats.tags import untag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.pending import announce
from grigri.domain.documents import Json
from grigri.domain.times import rfc3339
from grigri.wire.charms import FetchResources
from grigri.wire.resources import ListResources, ResourceInfo

RESOURCES = Facade("Resources", (3,))


class Announced(Params):
    """The charm has the last word on its type, path and description."""

    name: str
    origin: Literal["upload", "store"]
    revision: int = -1  # in the store; -1 is the channel's
    type: str = ""
    path: str = ""
    description: str = ""


class Announcement(Params):
    tag: str
    url: str
    charm_origin: GivenOrigin = field(default_factory=GivenOrigin)
    resources: tuple[Announced, ...] = ()


@RESOURCES.method("AddPendingResources")
async def add_pending_resources(peer: Peer, params: Announcement) -> Json:
    revisions = {
        each.name: None if each.revision < 0 else each.revision
        for each in params.resources
        if each.origin == "store"
    }
    files = {}
    if revisions:
        files = await peer.call(FetchResources(params.charm_origin.wish(params.url), revisions))
    keys = [
        announce(peer, each.name, files.get(each.name), awaits_upload=each.origin == "upload")
        for each in params.resources
    ]
    return {"pending-ids": keys}


@RESOURCES.method("ListResources")
async def list_resources(peer: Peer, params: Entities) -> Json:
    async def listed(entity: Entity) -> Json:
        application = untag("application", entity.tag)
        held = await peer.call(ListResources(application))
        return {"resources": [_resource(application, each) for each in held]}

    return await results(params.entities, listed)


def _resource(application: str, resource: ResourceInfo) -> Json:
    described = {
        "name": resource.name,
        "type": resource.need.type,
        "path": resource.need.filename,
        "description": resource.need.description,
        "size": resource.size,
        "origin": resource.origin,
        "fingerprint": b64encode(bytes.fromhex(resource.fingerprint)).decode(),
        "revision": resource.revision or 0,
    }
    return described | {
        "CharmResource": described,  # python-libjuju reads both forms.
        "id": f"{application}/{resource.name}",
        "application": application,
        "timestamp": None if resource.since is None else rfc3339(resource.since),
    }
