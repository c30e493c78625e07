"""ModelConfig: a model's settings and its constraints."""

from typing import Any

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.formats.directives import GivenConstraints, constraints_text
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Denied
from grigri.domain.resource_tags import parse_resource_tags
from grigri.wire.machines import GetConstraints, SetConstraints
from grigri.wire.models import FindModels, GetModelConfig, GetSequences, SetModelConfig

MODEL_CONFIG = Facade("ModelConfig", (3,))
READING = Facade("ModelConfig", (3,), "both")

# Juju has no default for these, so its clients take their presence to mean that they were set.
_ABSENT_UNTIL_SET = frozenset(
    {"extra-info", "storage-default-block-source", "storage-default-filesystem-source", "vpc-id"}
)


class Settings(Params):
    config: dict[str, Any] = field(default_factory=dict)


class Keys(Params):
    keys: tuple[str, ...] = ()


class NewConstraints(Params):
    constraints: GivenConstraints = field(default_factory=dict)


@READING.method("ModelGet")
async def get_config(peer: Peer, _params: Params) -> Json:
    config = await peer.call(GetModelConfig(), peer.model or await _controller_model(peer))
    absent = {key for key in _ABSENT_UNTIL_SET if not config[key].value}
    shown: Json = {key: setting for key, setting in config.items() if key not in absent}
    tags = config["resource-tags"]
    shown["resource-tags"] = {"value": parse_resource_tags(str(tags.value)), "source": tags.source}
    return {"config": shown}


@MODEL_CONFIG.method("ModelSet")
async def set_config(peer: Peer, params: Settings) -> None:
    await peer.call(SetModelConfig(params.config))


@MODEL_CONFIG.method("ModelUnset")
async def unset_config(peer: Peer, params: Keys) -> None:
    await peer.call(SetModelConfig(reset=params.keys))


@MODEL_CONFIG.method("GetModelConstraints")
async def get_constraints(peer: Peer, _params: Params) -> Json:
    return {"constraints": (await peer.call(GetConstraints())).as_document()}


@MODEL_CONFIG.method("SetModelConstraints")
async def set_constraints(peer: Peer, params: NewConstraints) -> None:
    await peer.call(SetConstraints(constraints_text(params.constraints)))


@MODEL_CONFIG.method("Sequences")
async def sequences(peer: Peer, _params: Params) -> Json:
    numbers = await peer.call(GetSequences())
    units = {f"application-{name}": number for name, number in numbers.units.items()}
    containers = {f"machine-{name}": number for name, number in numbers.containers.items()}
    return {"sequences": {"machine": numbers.machine} | units | containers}


@MODEL_CONFIG.method("SLALevel")
async def service_level(_peer: Peer, _params: Params) -> Json:
    return {"result": "unsupported"}  # Juju's word for a model with no support contract


async def _controller_model(peer: Peer) -> str:
    for model in await peer.call(FindModels()):
        if model.is_controller:
            return model.uuid
    raise Denied("permission denied: this needs read access to the controller's model")
