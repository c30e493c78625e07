"""Block: the sets of commands that are disabled in a model."""

from typing import Literal

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.facades.controller import CONTROLLER
from grigri.controller.juju_api.formats.tags import tag
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.command_sets import CommandSet
from grigri.domain.documents import Json
from grigri.wire.access import (
    DisableCommands,
    EnableCommands,
    ListDisabledCommands,
    ListProtectedModels,
)

BLOCKS = Facade("Block", (2,))

_SETS: dict[str, CommandSet] = {
    "BlockDestroy": "destroy-model",
    "BlockRemove": "remove-object",
    "BlockChange": "all",
}
_TYPES = {commands: kind for kind, commands in _SETS.items()}


class Block(Params):
    type: Literal["BlockDestroy", "BlockRemove", "BlockChange"]


class ExplainedBlock(Block):
    message: str = ""


@BLOCKS.method("List")
async def list_blocks(peer: Peer, _params: Params) -> Json:
    model = tag("model", peer.model)
    blocks = [
        {"tag": model, "type": _TYPES[commands], "message": message}
        for commands, message in (await peer.call(ListDisabledCommands())).items()
    ]
    return {"results": [{"result": block} for block in blocks]}


@BLOCKS.method("SwitchBlockOn")
async def switch_on(peer: Peer, params: ExplainedBlock) -> None:
    await peer.call(DisableCommands(_SETS[params.type], params.message))


@BLOCKS.method("SwitchBlockOff")
async def switch_off(peer: Peer, params: Block) -> None:
    await peer.call(EnableCommands(_SETS[params.type]))


@CONTROLLER.method("ListBlockedModels")
async def list_blocked_models(peer: Peer, _params: Params) -> Json:
    models = [
        {
            "name": model.name,
            "model-uuid": model.model_uuid,
            "owner-tag": tag("user", model.owner),
            "blocks": [_TYPES[commands] for commands in model.disabled_commands],
        }
        for model in await peer.call(ListProtectedModels())
    ]
    return {"models": models}
