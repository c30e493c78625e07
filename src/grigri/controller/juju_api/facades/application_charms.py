"""Application: deploying a charm, and changing to another."""

from dataclasses import replace
from typing import Any

from msgspec import field

from grigri.charms.documents import load_yaml
from grigri.controller.juju_api.bases import GivenBase, base_document
from grigri.controller.juju_api.constraints import GivenConstraints, constraints_text
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import fault, results
from grigri.controller.juju_api.origins import (
    GivenOrigin,
    held_at,
    origin_document,
    origin_of,
    store_reference,
)
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.pending import given_resources
from grigri.controller.juju_api.placements import (
    GivenPlacement,
    GivenStorage,
    placement_texts,
    storage_ids,
    storage_texts,
)
from grigri.domain.charm import CharmMeta, Option
from grigri.domain.config import coerce_option
from grigri.domain.errors import GrigriError, Invalid, NotFound, quoted
from grigri.wire.applications import Deploy, Refresh
from grigri.wire.charms import (
    FetchCharm,
    FetchResources,
    GetCharmInUse,
    HeldCharm,
    ResolveCharm,
    StoreWish,
)
from grigri.wire.requests import Document

APPLICATION = Facade("Application", (19, 20))


class Deployment(Params):
    application: str
    charm_url: str
    charm_origin: GivenOrigin = field(default_factory=GivenOrigin)
    channel: str = ""
    num_units: int = 0
    config: dict[str, str] = field(default_factory=dict)
    config_yaml: str = ""
    constraints: GivenConstraints = field(default_factory=dict)
    placement: tuple[GivenPlacement, ...] = ()
    storage: dict[str, GivenStorage] = field(default_factory=dict)
    attach_storage: tuple[str, ...] = ()
    endpoint_bindings: dict[str, str] = field(default_factory=dict)
    resources: dict[str, str] = field(default_factory=dict)  # the ids of pending ones
    force: bool = False


class Deployments(Params):
    applications: tuple[Deployment, ...] = ()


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
    resources: dict[str, str | int] = field(
        default_factory=dict
    )  # revisions, or the client's own files
    trust: bool = False
    force: bool = False


class StoreDeployments(Params):
    args: tuple[StoreDeployment, ...] = ()


class NewCharm(Params):
    application: str
    charm_url: str
    charm_origin: GivenOrigin = field(default_factory=GivenOrigin)
    config_settings: dict[str, str] = field(default_factory=dict)
    config_settings_yaml: str = ""
    force: bool = False
    force_units: bool = False
    resource_ids: dict[str, str] = field(default_factory=dict)
    storage_constraints: dict[str, GivenStorage] = field(default_factory=dict)
    endpoint_bindings: dict[str, str] = field(default_factory=dict)


class Named(Params):
    application: str


@APPLICATION.method("Deploy")
async def deploy(peer: Peer, params: Deployments) -> Document:
    async def deploy_one(given: Deployment) -> None:
        request = _request(peer, given, await held_at(peer, given.charm_url))
        await peer.call(replace(request, resources=given_resources(peer, given.resources)))

    return await results(params.applications, deploy_one)


@APPLICATION.method("DeployFromRepository")
async def deploy_from_repository(peer: Peer, params: StoreDeployments) -> Document:
    outcomes = []
    for given in params.args:
        try:
            outcomes.append(await _deploy_from_store(peer, given))
        except GrigriError as error:
            outcomes.append({"Errors": [fault(error)], "PendingResourceUploads": []})
    return {"Results": outcomes}


@APPLICATION.method("SetCharm")
async def set_charm(peer: Peer, params: NewCharm) -> None:
    charm = await held_at(peer, params.charm_url)
    config = settings_in(params.config_settings_yaml, params.application) | params.config_settings
    trust = _take_trust(config, charm.meta)
    request = Refresh(
        params.application,
        charm.digest,
        origin_of(charm, params.charm_origin.channel),
        switch=True,  # In Juju, it is the client that asks for --switch.
        force=params.force,
        force_units=params.force_units,
        config=config,
        trust=trust,
        bindings=params.endpoint_bindings,
        storage=storage_texts(params.storage_constraints),
        resources=given_resources(peer, params.resource_ids),
        url=charm.url,
    )
    await peer.call(request)


@APPLICATION.method("GetCharmURLOrigin")
async def get_charm_url_origin(peer: Peer, params: Named) -> Document:
    charm = await peer.call(GetCharmInUse(params.application))
    # python-libjuju would ask for this very revision again, and so never refresh.
    origin = origin_document(charm.origin, charm.base) | {"revision": None}
    return {"url": charm.url, "charm-origin": origin}


def settings_in(text: str, application: str) -> dict[str, Any]:
    match load_yaml(text, source="the config"):
        case None:
            return {}
        case dict(document) if isinstance(document.get(application), dict):
            return {str(key): value for key, value in document[application].items()}
    raise Invalid(f"the config has no settings under {quoted(application)}")


def _take_trust(config: dict[str, Any], meta: CharmMeta) -> bool | None:
    if "trust" not in config or "trust" in meta.options:
        return None
    return bool(coerce_option("trust", Option("boolean"), config.pop("trust")))


def _request(peer: Peer, given: Deployment, charm: HeldCharm) -> Deploy:
    config = settings_in(given.config_yaml, given.application) | given.config
    trust = _take_trust(config, charm.meta)
    return Deploy(
        charm.digest,
        given.application,
        given.num_units,
        to=placement_texts(peer, given.placement),
        config=config,
        constraints=constraints_text(given.constraints),
        base=given.charm_origin.base.text,
        force=given.force,
        origin=origin_of(charm, given.channel or given.charm_origin.channel),
        trust=bool(trust),
        bindings=given.endpoint_bindings,
        storage=storage_texts(given.storage),
        attach_storage=storage_ids(given.attach_storage),
        url=charm.url,
    )


async def _deploy_from_store(peer: Peer, given: StoreDeployment) -> Document:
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
    request = _request(peer, deployment, charm)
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


async def _from_store(peer: Peer, wish: StoreWish) -> tuple[HeldCharm, str]:
    """The charm and its whole channel. A client has often added it by now."""
    origin = (await peer.call(ResolveCharm(wish))).origin
    url = store_reference(origin.name, origin.arch, origin.revision)
    try:
        return await held_at(peer, url), origin.channel
    except NotFound:
        fetched = await peer.call(FetchCharm(replace(wish, reference=url)))
        return await peer.call(fetched), origin.channel
