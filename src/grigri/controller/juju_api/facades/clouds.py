"""Cloud: the controller's clouds, and who may use them."""

from dataclasses import replace
from typing import Any, Literal

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.cloud_definitions import (
    DEFAULT_REGION,
    CloudDefinition,
    Region,
    check_name,
)
from grigri.domain.documents import Json
from grigri.domain.errors import NotFound, quoted
from grigri.wire.access import GrantClouds, RevokeClouds
from grigri.wire.clouds import (
    AddCloud,
    ListAuthTypes,
    ListClouds,
    ListCloudUsers,
    RemoveCloud,
    UpdateCloud,
)
from grigri.wire.models import ShowController
from grigri.wire.users import ShowUser

CLOUDS = Facade("Cloud", (7,), "controller")


class Located(Params):
    endpoint: str = ""
    identity_endpoint: str = ""
    storage_endpoint: str = ""

    @property
    def endpoints(self) -> dict[str, str]:
        given = {
            "endpoint": self.endpoint,
            "identity-endpoint": self.identity_endpoint,
            "storage-endpoint": self.storage_endpoint,
        }
        return {kind: address for kind, address in given.items() if address}


class GivenRegion(Located):
    name: str = ""


class GivenCloud(Located):
    type: str = ""
    auth_types: tuple[str, ...] = ()
    regions: tuple[GivenRegion, ...] = ()
    config: dict[str, Any] = field(default_factory=dict)
    region_config: dict[str, dict[str, Any]] = field(default_factory=dict)
    ca_certificates: tuple[str, ...] = ()
    skip_tls_verify: bool = False
    is_controller_cloud: bool = False  # A client sends back what it was told.


class NamedCloud(Params):
    name: str
    cloud: GivenCloud
    force: bool = False  # Juju needs it for a cloud of another type than its own; grigri does not.


class NamedClouds(Params):
    clouds: tuple[NamedCloud, ...] = ()


class Whose(Params):
    user_tag: str
    all: bool = False


class AccessChange(Params):
    user_tag: str
    cloud_tag: str
    action: Literal["grant", "revoke"]
    access: str


class AccessChanges(Params):
    changes: tuple[AccessChange, ...] = ()


@CLOUDS.method("Clouds")
async def list_clouds(peer: Peer, _params: Params) -> Json:
    """python-libjuju takes the first for the controller's own."""
    own = (await peer.call(ShowController())).cloud
    clouds = sorted(await _clouds(peer), key=lambda cloud: cloud.name != own)
    return {"clouds": {tag("cloud", cloud.name): _document(cloud, own) for cloud in clouds}}


@CLOUDS.method("Cloud")
async def show_clouds(peer: Peer, params: Entities) -> Json:
    own = (await peer.call(ShowController())).cloud

    async def show(entity: Entity) -> Json:
        return {"cloud": _document(await _tagged(peer, entity.tag), own)}

    return await results(params.entities, show)


@CLOUDS.method("CloudInfo")
async def show_with_users(peer: Peer, params: Entities) -> Json:
    grants = await peer.call(ListCloudUsers())

    async def show(entity: Entity) -> Json:
        cloud = await _tagged(peer, entity.tag)
        users = [
            {"user": name, "display-name": user.display_name, "access": user.access}
            for name, user in grants.get(cloud.name, {}).items()
        ]
        return {"result": _details(cloud) | {"users": users}}

    return await results(params.entities, show)


@CLOUDS.method("ListCloudInfo")
async def list_with_access(peer: Peer, params: Whose) -> Json:
    """Only a superuser may ask about another user, or sees a cloud without a grant."""
    name = untag("user", params.user_tag)
    sees_all = (await peer.call(ShowUser(name))).access == "superuser" and params.all
    grants = await peer.call(ListCloudUsers())
    levels = {cloud: users[name].access for cloud, users in grants.items() if name in users}
    listed = [
        {"result": _details(cloud) | {"user-access": levels.get(cloud.name, "")}}
        for cloud in await _clouds(peer)
        if sees_all or cloud.name in levels
    ]
    return {"results": listed}


@CLOUDS.method("ModifyCloudAccess")
async def modify_access(peer: Peer, params: AccessChanges) -> Json:
    async def modify(change: AccessChange) -> None:
        kind = GrantClouds if change.action == "grant" else RevokeClouds
        user, cloud = untag("user", change.user_tag), untag("cloud", change.cloud_tag)
        await peer.call(kind(user, change.access, (cloud,)))

    return await results(params.changes, modify)


@CLOUDS.method("AddCloud")
async def add_cloud(peer: Peer, params: NamedCloud) -> None:
    await peer.call(AddCloud(_definition(params)))


@CLOUDS.method("UpdateCloud")
async def update_clouds(peer: Peer, params: NamedClouds) -> Json:
    async def update(cloud: NamedCloud) -> None:
        await peer.call(UpdateCloud(_definition(cloud)))

    return await results(params.clouds, update)


@CLOUDS.method("RemoveClouds")
async def remove_clouds(peer: Peer, params: Entities) -> Json:
    async def remove(entity: Entity) -> None:
        await peer.call(RemoveCloud(untag("cloud", entity.tag)))

    return await results(params.entities, remove)


async def _clouds(peer: Peer) -> list[CloudDefinition]:
    """Juju's client goes by the auth-types, which grigri lets a definition leave out."""
    clouds, kinds = await peer.call(ListClouds()), await peer.call(ListAuthTypes())
    return [replace(cloud, auth_types=tuple(kinds.get(cloud.name, ()))) for cloud in clouds]


async def _tagged(peer: Peer, cloud_tag: str) -> CloudDefinition:
    name = untag("cloud", cloud_tag)
    for cloud in await _clouds(peer):
        if cloud.name == name:
            return cloud
    raise NotFound(f"cloud {quoted(name)} not found")


def _definition(named: NamedCloud) -> CloudDefinition:
    cloud = named.cloud
    regions = tuple(Region(check_name("region", it.name), it.endpoints) for it in cloud.regions)
    return CloudDefinition(
        named.name,
        cloud.type,
        regions or (Region(DEFAULT_REGION),),
        auth_types=cloud.auth_types,
        endpoints=cloud.endpoints,
        config=cloud.config,
        region_config=cloud.region_config,
        ca_certificates=cloud.ca_certificates,
        skip_tls_verify=cloud.skip_tls_verify,
    )


def _details(cloud: CloudDefinition) -> Json:
    return cloud.endpoints | {
        "type": cloud.type,
        "auth-types": cloud.auth_types,
        "regions": [{"name": region.name, **region.endpoints} for region in cloud.regions],
    }


def _document(cloud: CloudDefinition, own: str) -> Json:
    return _details(cloud) | {
        "config": cloud.config,
        "region-config": cloud.region_config,
        "ca-certificates": cloud.ca_certificates,
        "skip-tls-verify": cloud.skip_tls_verify,
        "is-controller-cloud": cloud.name == own,
    }
