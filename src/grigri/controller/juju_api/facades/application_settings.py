"""Application: config, constraints, bindings, storage directives and exposure."""

from msgspec import field

from grigri.controller.juju_api.facades.application_charms import (
    APPLICATION,
    Branch,
    Named,
    NamedOnBranch,
    settings_in,
    take_trust,
)
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.bases import base_document
from grigri.controller.juju_api.formats.directives import (
    GivenConstraints,
    GivenStorage,
    constraints_text,
    storage_texts,
)
from grigri.controller.juju_api.formats.entities import exposed_endpoints
from grigri.controller.juju_api.formats.tags import untag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.wire.applications import SetConfig, ShowConfig
from grigri.wire.charms import GetCharmInUse
from grigri.wire.details import ApplicationDetails, ShowApplication
from grigri.wire.documents import config_document
from grigri.wire.machines import GetConstraints, SetConstraints
from grigri.wire.networks import Bind, Expose, ExposeEach, Unexpose
from grigri.wire.storage import GetStorageDirectives, SetStorageDirectives


class Change(Named):
    config: dict[str, str] = field(default_factory=dict)
    config_yaml: str = ""
    generation: Branch = ""


class Changes(Params):
    args: tuple[Change, ...] = ()


class Reset(NamedOnBranch):
    options: tuple[str, ...] = ()


class Resets(Params):
    args: tuple[Reset, ...] = ()


class NewConstraints(Named):
    constraints: GivenConstraints = field(default_factory=dict)


class Audience(Params):
    expose_to_cidrs: tuple[str, ...] = ()
    expose_to_spaces: tuple[str, ...] = ()


class Exposing(Named):
    exposed_endpoints: dict[str, Audience] = field(default_factory=dict)


class Unexposing(Named):
    exposed_endpoints: tuple[str, ...] = ()


class Names(Params):
    args: tuple[NamedOnBranch, ...] = ()


class Binding(Params):
    application_tag: str
    bindings: dict[str, str] = field(default_factory=dict)
    force: bool = False


class Bindings(Params):
    args: tuple[Binding, ...] = ()


class StorageUpdate(Params):
    application_tag: str
    storage_constraints: dict[str, GivenStorage] = field(default_factory=dict)


class StorageUpdates(Params):
    storage_updates: tuple[StorageUpdate, ...] = ()


@APPLICATION.method("Get")
async def get(peer: Peer, params: NamedOnBranch) -> Json:
    config = config_document(await peer.call(ShowConfig(params.application)), settings="config")
    application = await peer.call(ShowApplication(params.application))
    return await _settings(peer, params.application, application) | config


@APPLICATION.method("CharmConfig")
async def charm_config(peer: Peer, params: Names) -> Json:
    reply = await results(params.args, lambda each: _charm_config(peer, each.application))
    return {"Results": reply["results"]}


@APPLICATION.method("GetConfig")
async def get_config(peer: Peer, params: Entities) -> Json:
    reply = await results(
        params.entities, lambda each: _charm_config(peer, untag("application", each.tag))
    )
    return {"Results": reply["results"]}


@APPLICATION.method("ApplicationsInfo")
async def applications_info(peer: Peer, params: Entities) -> Json:
    async def info(entity: Entity) -> Json:
        name = untag("application", entity.tag)
        application = await peer.call(ShowApplication(name))
        result = {
            "tag": entity.tag,
            "charm": application.charm,
            "principal": not application.subordinate,
            "exposed": bool(application.exposed),
            "exposed-endpoints": exposed_endpoints(application.exposed),
            "remote": application.remote,
            "life": application.life,
        }
        return {"result": result | await _settings(peer, name, application)}

    return await results(params.entities, info)


@APPLICATION.method("SetConfigs")
async def set_configs(peer: Peer, params: Changes) -> Json:
    async def change(given: Change) -> None:
        values = settings_in(given.config_yaml, given.application) | given.config
        trust = take_trust(values)
        await peer.call(SetConfig(given.application, values, trust=trust))

    return await results(params.args, change)


@APPLICATION.method("UnsetApplicationsConfig")
async def unset_configs(peer: Peer, params: Resets) -> Json:
    async def reset(given: Reset) -> None:
        options = tuple(name for name in given.options if name != "trust")
        trust = False if "trust" in given.options else None
        await peer.call(SetConfig(given.application, reset=options, trust=trust))

    return await results(params.args, reset)


@APPLICATION.method("GetConstraints")
async def get_constraints(peer: Peer, params: Entities) -> Json:
    async def read(entity: Entity) -> Json:
        constraints = await peer.call(GetConstraints(untag("application", entity.tag)))
        return {"constraints": constraints.as_document()}

    return await results(params.entities, read)


@APPLICATION.method("SetConstraints")
async def set_constraints(peer: Peer, params: NewConstraints) -> None:
    await peer.call(SetConstraints(constraints_text(params.constraints), params.application))


@APPLICATION.method("MergeBindings")
async def merge_bindings(peer: Peer, params: Bindings) -> Json:
    async def merge(given: Binding) -> None:
        name = untag("application", given.application_tag)
        await peer.call(Bind(name, given.bindings, given.force))

    return await results(params.args, merge)


@APPLICATION.method("GetApplicationStorage")
async def get_storage(peer: Peer, params: Entities) -> Json:
    async def read(entity: Entity) -> Json:
        directives = await peer.call(GetStorageDirectives(untag("application", entity.tag)))
        described = {
            name: {"pool": each.pool, "count": each.count, "size": each.size_mib}
            for name, each in directives.items()
        }
        return {"storage-constraints": described}

    return await results(params.entities, read)


@APPLICATION.method("UpdateApplicationStorage")
async def update_storage(peer: Peer, params: StorageUpdates) -> Json:
    async def update(given: StorageUpdate) -> None:
        name = untag("application", given.application_tag)
        await peer.call(SetStorageDirectives(name, storage_texts(given.storage_constraints)))

    return await results(params.storage_updates, update)


@APPLICATION.method("Expose")
async def expose(peer: Peer, params: Exposing) -> None:
    exposures = tuple(
        Expose(params.application, (name,) if name else (), to.expose_to_cidrs, to.expose_to_spaces)
        for name, to in (params.exposed_endpoints or {"": Audience()}).items()
    )
    await peer.call(ExposeEach(exposures))


@APPLICATION.method("Unexpose")
async def unexpose(peer: Peer, params: Unexposing) -> None:
    await peer.call(Unexpose(params.application, params.exposed_endpoints))


async def _charm_config(peer: Peer, application: str) -> Json:
    return {"config": config_document(await peer.call(ShowConfig(application)))["settings"]}


async def _settings(peer: Peer, name: str, application: ApplicationDetails) -> Json:
    """python-libjuju cannot refresh on a base that it has no series for, such as a stand-in."""
    base = application.base if application.remote else (await peer.call(GetCharmInUse(name))).base
    return {
        "base": base_document(base),
        "channel": application.channel,
        "constraints": application.constraints.as_document(),
        "endpoint-bindings": application.bindings,
    }
