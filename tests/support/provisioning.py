"""A `world` whose cloud is the test file's own `cloud`. Its instances never start an agent."""

import pytest

from grigri.store.database import sqlite_url
from tests.support.world import World


@pytest.fixture(name="world")
def world_fixture(cloud, tmp_path):
    world = World(sqlite_url(tmp_path / "store.db"), cloud=cloud)
    world.boots = False
    world.engine.addresses = ["192.0.2.1:17070"]
    yield world
    world.database.close()
