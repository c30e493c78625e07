"""ModelManager: the settings that new models start with."""

from typing import Any

from msgspec import field

from grigri.controller.juju_api.facades.models import MODELS
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.tags import untag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.wire.models import Defaults, GetModelDefaults, SetModelDefaults


class Place(Params):
    cloud_tag: str = ""
    cloud_region: str = ""

    @property
    def cloud(self) -> str:
        return self.cloud_tag and untag("cloud", self.cloud_tag)


class Values(Place):
    config: dict[str, Any] = field(default_factory=dict)


class Settings(Params):
    config: tuple[Values, ...] = ()


class Keys(Place):
    keys: tuple[str, ...] = ()


class Resets(Params):
    keys: tuple[Keys, ...] = ()


@MODELS.method("ModelDefaultsForClouds")
async def get_defaults(peer: Peer, params: Entities) -> Json:
    async def get(entity: Entity) -> Json:
        defaults = await peer.call(GetModelDefaults(untag("cloud", entity.tag)))
        return {"config": {key: _document(each) for key, each in defaults.items()}}

    return await results(params.entities, get)


@MODELS.method("SetModelDefaults")
async def set_defaults(peer: Peer, params: Settings) -> Json:
    async def change(it: Values) -> None:
        await peer.call(SetModelDefaults(it.config, region=it.cloud_region, cloud=it.cloud))

    return await results(params.config, change)


@MODELS.method("UnsetModelDefaults")
async def reset_defaults(peer: Peer, params: Resets) -> Json:
    async def reset(it: Keys) -> None:
        await peer.call(SetModelDefaults(reset=it.keys, region=it.cloud_region, cloud=it.cloud))

    return await results(params.keys, reset)


def _document(defaults: Defaults) -> Json:
    regions = [{"region-name": name, "value": value} for name, value in defaults.regions.items()]
    return {"default": defaults.built_in, "controller": defaults.controller, "regions": regions}
