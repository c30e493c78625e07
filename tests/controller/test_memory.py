"""What a controller that runs for months lets go of."""

import subprocess
import sys
import weakref

import pytest

from grigri.controller.engine import Engine
from grigri.domain.cloud import CloudSpec
from grigri.wire.applications import Deploy
from grigri.wire.models import AddModel, DestroyModel
from tests.support.simulated_cloud import SimulatedCloud
from tests.support.world import PLAIN

OLD_CYCLE = """
import gc, threading, weakref
from grigri.controller.daemon import garbage

garbage._SHORTEST_PAUSE, garbage._PAUSE_FACTOR = 0.01, 0
garbage.start_collecting()
freed, cycle = threading.Event(), lambda: None
cycle.itself = cycle
weakref.finalize(cycle, freed.set)
gc.collect()
del cycle
assert freed.wait(60)
"""


@pytest.mark.slow
def test_a_cycle_is_freed_though_nothing_more_is_allocated():
    subprocess.run([sys.executable, "-c", OLD_CYCLE], check=True)


def test_the_providers_of_earlier_credentials_are_freed(world):
    def provider(key):
        return weakref.ref(engine.cloud(CloudSpec("far", "simulated", credential={"key": key})))

    engine = Engine(world.database, lambda _spec: SimulatedCloud(), b"")
    in_use, rotated = provider("in use"), []
    for hour in range(20):
        rotated.append(provider(str(hour)))
        assert provider("in use")() is in_use()
        world.now += 3500
    assert [bool(each()) for each in rotated] == [False] * 18 + [True] * 2


@pytest.mark.slow
def test_the_heartbeats_of_a_destroyed_model_are_forgotten(world):
    world.deploy(PLAIN)
    world.call(AddModel("brief"))
    world.call(Deploy(world.upload(PLAIN)), model="brief")
    world.advance(30)
    assert len(world.engine.silences) == 2
    world.call(DestroyModel(), model="brief")
    world.advance(120)
    assert list(world.engine.silences) == [world.uuid]
