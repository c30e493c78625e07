"""What a model's cloud offers: its availability zones and instance types."""

from functools import partial

from grigri.clouds.protocol import HasInstanceTypes, Zoned
from grigri.clouds.settings import cloud_settings
from grigri.controller.engine import Call
from grigri.controller.timeouts import CALL_SECONDS, with_timeout
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import Constraints, parse_constraints
from grigri.domain.errors import Unsupported
from grigri.domain.instance_types import InstanceType, matching_types
from grigri.operations.route import route
from grigri.wire.instance_types import ListInstanceTypes
from grigri.wire.networks import ListZones


@route(access="read", writes=False)
def list_zones(call: Call, _request: ListZones) -> list[str]:
    with call.engine.model(call.model) as model:
        spec, settings = model.cloud_binding.spec, cloud_settings(model.config)
    if not isinstance(cloud := call.engine.cloud(spec), Zoned):
        return []
    wish = MachineWish(DEFAULT_BASE, Constraints(), settings=settings)
    return sorted(with_timeout(CALL_SECONDS, partial(cloud.zones, wish)))


@route(access="read", writes=False)
def list_instance_types(call: Call, request: ListInstanceTypes) -> list[InstanceType]:
    constraints = parse_constraints(request.constraints)
    with call.engine.model(call.model) as model:
        spec = model.cloud_binding.spec
    if not isinstance(cloud := call.engine.cloud(spec), HasInstanceTypes):
        raise Unsupported(
            f"the cloud {spec.name} has no instance types", cure="use the constraints cores and mem"
        )
    return matching_types(with_timeout(CALL_SECONDS, cloud.instance_types), constraints)
