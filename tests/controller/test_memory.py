"""What a controller that runs for months lets go of."""

import asyncio
import gc
import subprocess
import sys
import weakref
from unittest.mock import Mock

import pytest
import uvicorn
from uvicorn.server import ServerState

from grigri.controller.daemon.server import HttpConnection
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

IDLE_BUFFERS = """
import ctypes
from grigri.linux import return_freed_memory

def resident():
    return int(open("/proc/self/status").read().partition("RssAnon:")[2].split()[0]) * 1024

return_freed_memory()
before, size = resident(), 256 * 1024
for _ in range(200):
    work = [b"x" * size_of_row for size_of_row in [10_000] * 100]
    del work
    ctypes.pythonapi.PyMem_RawMalloc(size)
print((resident() - before) / (200 * size))
"""


@pytest.mark.slow
def test_a_connections_unused_buffer_is_not_made_of_pages_that_a_request_has_used():
    assert float(subprocess.check_output([sys.executable, "-c", IDLE_BUFFERS])) < 0.1


@pytest.mark.slow
def test_a_cycle_is_freed_though_nothing_more_is_allocated():
    subprocess.run([sys.executable, "-c", OLD_CYCLE], check=True)


def test_an_idle_connection_that_is_reset_is_freed_before_its_time_is_up():
    async def reset():
        config = uvicorn.Config(Mock(), log_config=None, ws="none", timeout_keep_alive=3600)
        connection = HttpConnection(config, ServerState(), {})
        connection.connection_made(Mock(is_closing=lambda: False, get_extra_info=lambda *_: None))
        connection.on_response_complete()
        connection.connection_lost(ConnectionResetError())
        connection = weakref.ref(connection)
        gc.collect()
        assert connection() is None

    asyncio.run(reset())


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
    assert len(world.engine.silences) == 1
