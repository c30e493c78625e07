"""The instance types that meet constraints, on a model's cloud or on a named one."""

from msgspec import field

from grigri.controller.juju_api.facades.clouds import CLOUDS
from grigri.controller.juju_api.facades.machine_manager import MACHINE_MANAGER
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.directives import GivenConstraints, constraints_text
from grigri.controller.juju_api.formats.tags import untag
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import NotFound, quoted
from grigri.domain.instance_types import InstanceType
from grigri.wire.instance_types import ListInstanceTypes
from grigri.wire.models import FindModels


class TypeQuery(Params):
    value: GivenConstraints = field(default_factory=dict)


class TypeQueries(Params):
    constraints: tuple[TypeQuery, ...] = ()


class CloudQuery(Params):
    cloud_tag: str
    region: str = ""
    constraints: GivenConstraints = field(default_factory=dict)


class CloudQueries(Params):
    constraints: tuple[CloudQuery, ...] = ()


@MACHINE_MANAGER.method("InstanceTypes")
async def of_model(peer: Peer, params: TypeQueries) -> Json:
    return await results(params.constraints, lambda it: _matching(peer, it.value, peer.model))


@CLOUDS.method("InstanceTypes")
async def of_clouds(peer: Peer, params: CloudQueries) -> Json:
    """A cloud is opened with the credential of a model that is there."""

    async def ask(query: CloudQuery) -> Json:
        cloud = untag("cloud", query.cloud_tag)
        for model in await peer.call(FindModels()):
            if model.cloud == cloud and query.region in ("", model.region):
                return await _matching(peer, query.constraints, model.uuid)
        place = f"{cloud}/{query.region}".rstrip("/")
        raise NotFound(f"you have no model on {quoted(place)}", cure="add one there")

    return await results(params.constraints, ask)


async def _matching(peer: Peer, constraints: GivenConstraints, model: str) -> Json:
    found = await peer.call(ListInstanceTypes(constraints_text(constraints)), model)
    return {"instance-types": [_instance_type(each) for each in found]}


def _instance_type(found: InstanceType) -> Json:
    """Without its cost, which only ranks the types and is no price."""
    return {
        "name": found.name,
        "arches": [found.arch],
        "cpu-cores": found.cores,
        "memory": found.mem_mib,
    }
