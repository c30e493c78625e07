import pytest

from grigri.wire.applications import Integrate
from tests.support.world import DB, WEB


@pytest.fixture
def related(world):
    world.deploy(DB, num_units=2)
    world.deploy(WEB)
    world.call(Integrate("web", "db"))
    world.settle()
    return world
