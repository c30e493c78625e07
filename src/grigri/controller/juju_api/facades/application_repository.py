"""Application: deploying a charm from the model's store in one call."""

from dataclasses import replace

from msgspec import field

from grigri.controller.juju_api.facades.application_charms import (
    APPLICATION,
    Deployment,
    deploy_request,
)
from grigri.controller.juju_api.faults import fault
from grigri.controller.juju_api.formats.bases import GivenBase, base_document
from grigri.controller.juju_api.formats.directives import (
    GivenConstraints,
    GivenPlacement,
    GivenStorage,
)
from grigri.controller.juju_api.formats.origins import GivenOrigin, held_at, store_reference
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import GrigriError, NotFound, quoted
from grigri.wire.charms import (
    CharmInfo,
    CharmQuery,
    FetchCharm,
    FetchResources,
    GetCharmInUse,
    ResolveCharm,
)


class StoreDeployment(Params):
    charmname: str
    applicationname: str = ""
    base: GivenBase = field(default_factory=GivenBase)
    channel: str = ""
    revision: int | None = None
    num_units: int = 1
    configyaml: str = ""
    cons: GivenConstraints = field(default_factory=dict)
    placement: tuple[GivenPlacement, ...] = ()
    storage: dict[str, GivenStorage] = field(default_factory=dict)
    attachstorage: tuple[str, ...] = ()
    endpoint_bindings: dict[str, str] = field(default_factory=dict)
    # Revisions, or the client's own files.
    resources: dict[str, str | int] = field(default_factory=dict)
    trust: bool = False
    force: bool = False


class StoreDeployments(Params):
    args: tuple[StoreDeployment, ...] = ()


@APPLICATION.method("DeployFromRepository")
async def deploy_from_repository(peer: Peer, params: StoreDeployments) -> Json:
    outcomes = []
    for given in params.args:
        try:
            outcomes.append(await _deploy_from_store(peer, given))
        except GrigriError as error:
            outcomes.append({"Errors": [fault(error)], "PendingResourceUploads": []})
    return {"Results": outcomes}


async def _deploy_from_store(peer: Peer, given: StoreDeployment) -> Json:
    origin = GivenOrigin(revision=given.revision, base=given.base)
    wish = replace(origin.wish(given.charmname), channel=given.channel or None)
    charm, channel = await _from_store(peer, wish)
    for name in sorted(given.resources.keys() - charm.meta.resources.keys()):
        raise NotFound(f"unrecognized resource {quoted(name)}")
    files = {name: path for name, path in given.resources.items() if not str(path).isdecimal()}
    revisions = {
        name: int(given.resources[name]) if name in given.resources else None
        for name in charm.meta.resources.keys() - files
    }
    deployment = Deployment(
        given.applicationname or charm.meta.name,
        charm.url,
        origin,
        channel,
        given.num_units,
        config_yaml=given.configyaml,
        constraints=given.cons,
        placement=given.placement,
        storage=given.storage,
        attach_storage=given.attachstorage,
        endpoint_bindings=given.endpoint_bindings,
        force=given.force,
    )
    request = deploy_request(peer, deployment, charm)
    pinned = replace(wish, reference=charm.url)
    resources = await peer.call(FetchResources(pinned, revisions)) if revisions else {}
    await peer.call(replace(request, resources=resources, trust=request.trust or given.trust))
    used = await peer.call(GetCharmInUse(deployment.application))
    return {
        "Errors": [],
        "Info": {
            "name": deployment.application,
            "architecture": request.origin and request.origin.arch,
            "base": base_document(used.base),
            "channel": channel,
            "revision": charm.revision,
        },
        "PendingResourceUploads": [
            {"Name": name, "Filename": path, "Type": "file"} for name, path in files.items()
        ],
    }


async def _from_store(peer: Peer, wish: CharmQuery) -> tuple[CharmInfo, str]:
    """The charm and its whole channel. A client has often added it by now."""
    origin = (await peer.call(ResolveCharm(wish))).origin
    url = store_reference(origin.name, origin.arch, origin.revision)
    try:
        return await held_at(peer, url), origin.channel
    except NotFound:
        fetched = await peer.call(FetchCharm(replace(wish, reference=url)))
        return await peer.call(fetched), origin.channel
