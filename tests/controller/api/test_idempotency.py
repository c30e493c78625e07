import msgspec
import pytest

from grigri.controller.api.dispatch import perform
from grigri.controller.api.routes import ROUTES
from grigri.controller.auth.authentication import OWNER
from grigri.domain.errors import Conflict
from grigri.wire.machines import AddMachines
from grigri.wire.models import SetModelConfig


def send(world, request, model="default"):
    (route,) = [each for each in ROUTES if each.request is type(request)]
    return msgspec.json.encode(perform(world.engine, route, OWNER, model, request, "key"))


def test_a_key_replays_its_own_request_and_refuses_any_other(world):
    first = send(world, AddMachines())
    before = world.dump()
    assert send(world, AddMachines()) == first
    for other in (
        (AddMachines("lxd:0"),),
        (SetModelConfig({"boot-timeout": "1m"}),),
        (AddMachines(), "controller"),
    ):
        with pytest.raises(Conflict, match="used for another request"):
            send(world, *other)
    assert world.dump() == before
