import pytest

from tests.agent.preloading.charms import Charm


@pytest.fixture
def charm(tmp_path):
    charm = Charm(tmp_path)
    yield charm
    charm.publish(units={})
