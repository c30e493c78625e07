import pytest
from hypothesis import HealthCheck, settings

from grigri.store.database import sqlite_url
from tests.support.postgresql import postgresql_server
from tests.support.world import World

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgresql():
    with postgresql_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return sqlite_url(tmp_path / "store.db")
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture
def world(database_url):
    simulation = World(database_url)
    yield simulation
    simulation.database.close()
