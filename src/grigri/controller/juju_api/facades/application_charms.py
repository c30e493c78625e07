"""Application: deploying a charm, and changing to another."""

from dataclasses import replace
from typing import Any, Literal

from msgspec import field

from grigri.charms.documents import load_yaml
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.directives import (
    GivenConstraints,
    GivenPlacement,
    GivenStorage,
    constraints_text,
    placement_texts,
    storage_ids,
    storage_texts,
)
from grigri.controller.juju_api.formats.origins import (
    GivenOrigin,
    held_at,
    origin_document,
    origin_of,
)
from grigri.controller.juju_api.formats.tags import untag
from grigri.controller.juju_api.params import Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.pending import given_resources
from grigri.domain.bases import parse_base
from grigri.domain.charm import Option
from grigri.domain.config import coerce_option, printed_settings
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid, quoted
from grigri.wire.applications import Deploy, Refresh, SetBase
from grigri.wire.charms import (
    CharmInfo,
    GetCharmInUse,
)

APPLICATION = Facade("Application", (19, 20, 21, 22))

Branch = Literal["", "master"]  # of a model's config. There are no others.


class Deployment(Params):
    application: str
    charm_url: str
    charm_origin: GivenOrigin = field(default_factory=GivenOrigin)
    channel: str = ""  # Go puts only the risk here, so an origin's channel comes first.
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


class NewCharm(Params):
    application: str
    charm_url: str
    charm_origin: GivenOrigin = field(default_factory=GivenOrigin)
    channel: str = ""  # the origin's risk again
    generation: Branch = ""
    config_settings: dict[str, str] = field(default_factory=dict)
    config_settings_yaml: str = ""
    force: bool = False
    force_base: bool = False
    force_units: bool = False
    resource_ids: dict[str, str] = field(default_factory=dict)
    storage_constraints: dict[str, GivenStorage] = field(default_factory=dict)
    endpoint_bindings: dict[str, str] = field(default_factory=dict)


class Named(Params):
    application: str


class NamedOnBranch(Named):
    branch: Branch = ""


class NewBase(Params):
    tag: Entity
    channel: str  # of the operating system that it has
    force: bool = False


class NewBases(Params):
    args: tuple[NewBase, ...] = ()


@APPLICATION.method("Deploy")
async def deploy(peer: Peer, params: Deployments) -> Json:
    async def deploy_one(given: Deployment) -> None:
        request = deploy_request(peer, given, await held_at(peer, given.charm_url))
        await peer.call(replace(request, resources=given_resources(peer, given.resources)))

    return await results(params.applications, deploy_one)


@APPLICATION.method("SetCharm")
async def set_charm(peer: Peer, params: NewCharm) -> None:
    charm = await held_at(peer, params.charm_url)
    config = settings_in(params.config_settings_yaml, params.application) | params.config_settings
    trust = take_trust(config)
    base, used = params.charm_origin.base.text, await peer.call(GetCharmInUse(params.application))
    request = Refresh(
        params.application,
        charm.digest,
        origin_of(charm, params.charm_origin.channel),
        switch=True,  # In Juju, it is the client that asks for --switch.
        force=params.force or params.force_base,
        force_units=params.force_units,
        config=config,
        trust=trust,
        bindings=params.endpoint_bindings,
        storage=storage_texts(params.storage_constraints),
        resources=given_resources(peer, params.resource_ids),
        url=charm.url,
        base=None if not base or parse_base(base) == used.base else base,
    )
    await peer.call(request)


@APPLICATION.method("UpdateApplicationBase")
async def update_base(peer: Peer, params: NewBases) -> Json:
    async def update(given: NewBase) -> None:
        name = untag("application", given.tag.tag)
        system = (await peer.call(GetCharmInUse(name))).base.name
        await peer.call(SetBase(name, f"{system}@{given.channel}", given.force))

    return await results(params.args, update)


@APPLICATION.method("CharmRelations")
async def charm_relations(peer: Peer, params: Named) -> Json:
    charm = await held_at(peer, (await peer.call(GetCharmInUse(params.application))).url)
    return {"charm-relations": sorted(charm.meta.all_endpoints)}


@APPLICATION.method("GetCharmURLOrigin")
async def get_charm_url_origin(peer: Peer, params: NamedOnBranch) -> Json:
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
        case dict(document) if (printed := printed_settings(document)) is not None:
            return printed
    raise Invalid(f"the config has no settings under {quoted(application)}")


def take_trust(config: dict[str, Any]) -> bool | None:
    """Juju's clients send trust as a setting, even to a charm that has an option of that name."""
    if "trust" not in config:
        return None
    return bool(coerce_option("trust", Option("boolean"), config.pop("trust")))


def deploy_request(peer: Peer, given: Deployment, charm: CharmInfo) -> Deploy:
    config = settings_in(given.config_yaml, given.application) | given.config
    trust = take_trust(config)
    channel = given.charm_origin.channel if given.charm_origin.risk else given.channel
    return Deploy(
        charm.digest,
        given.application,
        given.num_units,
        to=placement_texts(peer, given.placement),
        config=config,
        constraints=constraints_text(given.constraints),
        base=given.charm_origin.base.text,
        force=given.force,
        origin=origin_of(charm, channel or "stable"),
        trust=bool(trust),
        bindings=given.endpoint_bindings,
        storage=storage_texts(given.storage),
        attach_storage=storage_ids(given.attach_storage),
        url=charm.url,
    )
