"""Resources: announcing those of a deploy or a refresh, and listing an application's."""

from dataclasses import replace
from typing import Literal

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.origins import GivenOrigin
from grigri.controller.juju_api.formats.resources import application_resource, charm_resource
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.pending import announce
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid, quoted
from grigri.wire.charms import FetchResources
from grigri.wire.details import ListUnits
from grigri.wire.resources import GivenResource, ListResources

RESOURCES = Facade("Resources", (3,))


class Announced(Params):
    """The charm has the last word on its type, path and description, and the file on the rest."""

    name: str
    origin: Literal["upload", "store"]
    revision: int = -1  # in the store; -1 is the channel's
    type: str = ""
    path: str = ""
    description: str = ""
    fingerprint: str = ""
    size: int = 0


class Announcement(Params):
    tag: str
    url: str = ""  # not needed for an upload
    charm_origin: GivenOrigin = field(default_factory=GivenOrigin)
    resources: tuple[Announced, ...] = ()


@RESOURCES.method("AddPendingResources")
async def add_pending_resources(peer: Peer, params: Announcement) -> Json:
    files = await _from_store(peer, params)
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
        units = await peer.call(ListUnits(application))
        resources = [application_resource(application, each) for each in held]
        return {
            "resources": resources,
            # The store is not polled, so nothing newer is known.
            "charm-store-resources": [charm_resource(each) for each in held],
            # A unit has what its next `resource-get` gives.
            "unit-resources": [{"tag": tag("unit", x), "resources": resources} for x in units],
        }

    return await results(params.entities, listed)


async def _from_store(peer: Peer, params: Announcement) -> dict[str, GivenResource]:
    """Clients ask the store for each resource that has no file, even a local charm's."""
    revisions = {
        each.name: None if each.revision < 0 else each.revision
        for each in params.resources
        if each.origin == "store"
    }
    if not revisions or params.url.startswith("local:"):
        for name in (name for name, revision in revisions.items() if revision is not None):
            cause = f"the resource {quoted(name)} of a local charm has no revisions"
            raise Invalid(cause, cure="give a file")
        return {}
    files = await peer.call(FetchResources(params.charm_origin.wish(params.url), revisions))
    # It is the client that decides whether a user's own file is to be replaced.
    return {name: replace(file, implied=False) for name, file in files.items()}
