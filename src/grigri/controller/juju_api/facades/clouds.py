"""Cloud: the controller's clouds, and the caller's credentials for them."""

from typing import Any

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.tags import own_credential, tag, untag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.cloud_definitions import (
    DEFAULT_REGION,
    CloudDefinition,
    Credential,
    Region,
    check_name,
    names_a_file,
)
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.wire.clouds import (
    AddCloud,
    ListClouds,
    PutCredentials,
    RemoveCloud,
    RemoveCredential,
    UpdateCloud,
)
from grigri.wire.models import ShowController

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


class NamedCloud(Params):
    name: str
    cloud: GivenCloud


class NamedClouds(Params):
    clouds: tuple[NamedCloud, ...] = ()


class GivenCredential(Params):
    auth_type: str
    attrs: dict[str, str] = field(default_factory=dict)


class TaggedCredential(Params):
    tag: str
    credential: GivenCredential


class TaggedCredentials(Params):
    credentials: tuple[TaggedCredential, ...] = ()


class Revocations(Params):
    credentials: tuple[Entity, ...] = ()


@CLOUDS.method("Clouds")
async def list_clouds(peer: Peer, _params: Params) -> Json:
    """python-libjuju takes the first for the controller's own."""
    own = (await peer.call(ShowController())).cloud
    clouds = sorted(await peer.call(ListClouds()), key=lambda cloud: cloud.name != own)
    return {"clouds": {tag("cloud", cloud.name): _document(cloud, own) for cloud in clouds}}


@CLOUDS.method("Cloud")
async def show_clouds(peer: Peer, params: Entities) -> Json:
    own = (await peer.call(ShowController())).cloud
    clouds = {tag("cloud", cloud.name): cloud for cloud in await peer.call(ListClouds())}

    async def show(entity: Entity) -> Json:
        if entity.tag not in clouds:
            raise NotFound(f"cloud {quoted(untag('cloud', entity.tag))} not found")
        return {"cloud": _document(clouds[entity.tag], own)}

    return await results(params.entities, show)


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


@CLOUDS.method("UpdateCredentialsCheckModels")
async def put_credentials(peer: Peer, params: TaggedCredentials) -> Json:
    async def put(given: TaggedCredential) -> Json:
        cloud, name = own_credential(given.tag, peer.user)
        for key, value in given.credential.attrs.items():
            # add_model sends credentials.yaml as it is, and must not spoil the stored credential.
            if names_a_file(key, value):
                raise Invalid(f"the {key} is a file's name", cure="send the file's content")
        credential = Credential(name, given.credential.auth_type, given.credential.attrs)
        await peer.call(PutCredentials({cloud: (credential,)}, replace=True))
        return {"tag": given.tag}

    return await results(params.credentials, put)


@CLOUDS.method("RevokeCredentialsCheckModels")
async def remove_credentials(peer: Peer, params: Revocations) -> Json:
    async def remove(entity: Entity) -> None:
        await peer.call(RemoveCredential(*own_credential(entity.tag, peer.user)))

    return await results(params.credentials, remove)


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


def _document(cloud: CloudDefinition, own: str) -> Json:
    return cloud.endpoints | {
        "type": cloud.type,
        "auth-types": cloud.auth_types,
        "regions": [{"name": region.name, **region.endpoints} for region in cloud.regions],
        "config": cloud.config,
        "region-config": cloud.region_config,
        "ca-certificates": cloud.ca_certificates,
        "skip-tls-verify": cloud.skip_tls_verify,
        "is-controller-cloud": cloud.name == own,
    }
