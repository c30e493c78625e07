"""Application: deploying a charm from the model's store in one call."""

import re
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
    placement_texts,
)
from grigri.controller.juju_api.formats.origins import GivenOrigin, held_at, store_reference
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.charm import Origin
from grigri.domain.documents import Json
from grigri.domain.errors import GrigriError, NotFound, quoted
from grigri.wire.applications import ChooseRuntime, Deploy
from grigri.wire.charms import (
    CharmInfo,
    CharmQuery,
    FetchCharm,
    FetchResources,
    GetCharmInUse,
    ReadUpload,
    ResolveCharm,
)

_NUMBER = re.compile(r"[-+]?[0-9]{1,18}")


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
    # Revisions, of which -1 is the channel's, or the client's own files.
    resources: dict[str, str | int] = field(default_factory=dict)
    trust: bool = False
    force: bool = False
    dryrun: bool = False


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
    arch = str(given.cons.get("arch") or "")
    asked = GivenOrigin(revision=given.revision, architecture=arch, base=given.base)
    to = placement_texts(peer, given.placement)
    wish = replace(asked.wish(given.charmname), channel=given.channel or None, to=to)
    origin = (await peer.call(ResolveCharm(wish))).origin
    charm = await _fetched(peer, wish, origin)
    for name in sorted(given.resources.keys() - charm.meta.resources.keys()):
        raise NotFound(f"unrecognized resource {quoted(name)}")
    files = {name: x for name, x in given.resources.items() if not _NUMBER.fullmatch(str(x))}
    revisions = {
        name: None if (number := int(given.resources.get(name, -1))) < 0 else number
        for name in charm.meta.resources.keys() - files
    }
    pinned = replace(wish, reference=charm.url)
    resources = await peer.call(FetchResources(pinned, revisions)) if revisions else {}
    name = given.applicationname or charm.meta.name
    # Without its URL, the charm is added by the deploy itself, so a refusal leaves nothing.
    request = replace(_request(peer, given, charm, origin), name=name, resources=resources, url="")
    if given.dryrun:
        await peer.dry_run(request)
        choice = ChooseRuntime(charm.meta.bases, request.base, to, given.force, wants_own=True)
        base, files = (await peer.call(choice)).base, {}
    else:
        await peer.call(request)
        base = (await peer.call(GetCharmInUse(name))).base
    return {
        "Errors": [],
        "Info": {
            "name": name,
            "architecture": origin.arch,
            "base": base_document(base),
            "channel": origin.channel,
            "revision": origin.revision,
        },
        "PendingResourceUploads": [
            {"Name": name, "Filename": path, "Type": "file"} for name, path in files.items()
        ],
    }


async def _fetched(peer: Peer, wish: CharmQuery, origin: Origin) -> CharmInfo:
    """python-libjuju has added it to the model by now."""
    url = store_reference(origin.name, origin.arch, origin.revision)
    try:
        return await held_at(peer, url)
    except NotFound:
        digest = (await peer.call(FetchCharm(replace(wish, reference=url)))).charm
        return CharmInfo(url, digest, origin.revision, await peer.call(ReadUpload(digest)))


def _request(peer: Peer, given: StoreDeployment, charm: CharmInfo, origin: Origin) -> Deploy:
    deployment = Deployment(
        given.applicationname or origin.name,  # under which the client has put its config
        charm.url,
        GivenOrigin(base=given.base),
        origin.channel,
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
    return replace(request, trust=request.trust or given.trust)
