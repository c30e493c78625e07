import pytest

from grigri.wire.applications import Integrate
from tests.support.simulated_snapshots import SimulatedSnapshots
from tests.support.world import DB, PLAIN, WEB


@pytest.fixture
def disks(world):
    """Of a settled model: two units of db, related to web, and plain."""
    world.deploy(DB, num_units=2)
    world.deploy(WEB)
    world.deploy(PLAIN, to=("0",))
    world.call(Integrate("web", "db"))
    world.settle()
    return SimulatedSnapshots(world)
