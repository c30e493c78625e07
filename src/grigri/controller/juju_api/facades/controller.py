"""Controller: its settings, its addresses, its models and who may use it."""

from typing import Any, Literal

from msgspec import field

from grigri import JUJU_VERSION
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.model_documents import user_model
from grigri.controller.juju_api.formats.tags import untag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Unsupported
from grigri.wire.access import EnableDestroyController, GrantController, RevokeController
from grigri.wire.models import FindModels, GetControllerConfig, SetControllerConfig, ShowModel
from grigri.wire.nodes import ShowEndpoints
from grigri.wire.users import ShowUser

CONTROLLER = Facade("Controller", (11, 12), "controller")


class Settings(Params):
    config: dict[str, Any] = field(default_factory=dict)


class AccessChange(Params):
    user_tag: str
    action: Literal["grant", "revoke"]
    access: str


class AccessChanges(Params):
    changes: tuple[AccessChange, ...] = ()


class AllBlocks(Params):
    all: bool = False


@CONTROLLER.method("AllModels")
async def all_models(peer: Peer, _params: Params) -> Json:
    return {"user-models": [user_model(it, peer.user) for it in await peer.call(FindModels())]}


@CONTROLLER.method("ControllerAPIInfoForModels")
async def api_info(peer: Peer, params: Entities) -> Json:
    async def locate(entity: Entity) -> Json:
        await peer.call(ShowModel(), untag("model", entity.tag))
        endpoints = await peer.call(ShowEndpoints())
        return {"addresses": endpoints.addresses, "cacert": endpoints.ca_cert}

    return await results(params.entities, locate)


@CONTROLLER.method("ControllerVersion")
async def version(peer: Peer, _params: Params) -> Json:
    await peer.caller()
    return {"version": JUJU_VERSION, "git-commit": ""}


@CONTROLLER.method("IdentityProviderURL")
@CONTROLLER.method("MongoVersion")
async def absent_part(peer: Peer, _params: Params) -> Json:
    """grigri has neither, and `show-controller` would report a refusal as an error."""
    await peer.caller()
    return {"result": ""}


@CONTROLLER.method("ControllerConfig")
async def get_config(peer: Peer, _params: Params) -> Json:
    return {"config": await peer.call(GetControllerConfig())}


@CONTROLLER.method("ConfigSet")
async def set_config(peer: Peer, params: Settings) -> None:
    await peer.call(SetControllerConfig(params.config))


@CONTROLLER.method("GetControllerAccess")
async def get_access(peer: Peer, params: Entities) -> Json:
    async def access(entity: Entity) -> Json:
        user = await peer.call(ShowUser(untag("user", entity.tag)))
        return {"result": {"user-tag": entity.tag, "access": user.access}}

    return await results(params.entities, access)


@CONTROLLER.method("ModifyControllerAccess")
async def modify_access(peer: Peer, params: AccessChanges) -> Json:
    async def modify(change: AccessChange) -> None:
        kind = GrantController if change.action == "grant" else RevokeController
        await peer.call(kind(untag("user", change.user_tag), change.access))

    return await results(params.changes, modify)


@CONTROLLER.method("RemoveBlocks")
async def remove_blocks(peer: Peer, params: AllBlocks) -> None:
    if not params.all:
        raise Unsupported("cannot remove only some blocks", cure='set "all"')
    await peer.call(EnableDestroyController())
