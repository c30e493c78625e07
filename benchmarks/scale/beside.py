"""A small model's slowest requests: when all is quiet, and beside a stuck or a chatty model."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from benchmarks.frame import Figure, Series, timed
from benchmarks.scale.rig import Rig, running_rig, settle
from benchmarks.scale_provider import HANG_IN_CHECK, HANG_IN_LAUNCH
from grigri.client import Client
from grigri.domain.errors import Unavailable
from grigri.wire.applications import SetConfig
from grigri.wire.connection import Connection
from grigri.wire.machines import AddMachines
from grigri.wire.requests import send
from grigri.wire.status import Status

_CHATTY_UNITS = 100
_STUCK_LAUNCHES = 200
_STUCK_REQUESTS = 40
_ROUNDS = 3
_PAUSE = 0.005


def neighbours() -> Iterator[Figure]:
    with ThreadPoolExecutor(_STUCK_REQUESTS) as pool, running_rig() as rig:
        quiet, beside_stuck = _before_and_after(rig, partial(_get_stuck, rig, pool))
        with rig.client("small") as client:
            launch = timed(lambda: (client.call(AddMachines()), settle(client)))
    yield from _compared("stuck", beside_stuck, quiet)
    yield Figure(Series("add-machine to started, beside a stuck model", [launch]))
    with running_rig() as rig:
        with rig.add_model("chatty") as client:
            rig.fill(client, _CHATTY_UNITS)
        quiet, beside_chatty = _before_and_after(rig, partial(rig.fleet.flood, "chatty"))
    yield from _compared("chatty", beside_chatty, quiet)


Tails = dict[str, list[float]]


def _compared(neighbour: str, beside: Tails, quiet: Tails) -> Iterator[Figure]:
    for name in quiet:
        subject = Series(f"p99 of {name}, beside a {neighbour} model", beside[name])
        yield Figure(subject, Series("the same when quiet", quiet[name]), "ms", times_at_most=2)


def _before_and_after(rig: Rig, disturb: Callable[[], None]) -> tuple[Tails, Tails]:
    with rig.add_model("small") as client:
        rig.fill(client, 10)
        rig.deploy(client, "one", [0])
        before = _tails(rig, client)
        disturb()
        time.sleep(1)
        return before, _tails(rig, client)


def _tails(rig: Rig, client: Client) -> Tails:
    def write() -> None:
        client.call(SetConfig("one", {"word": os.urandom(8).hex()}))

    command = partial(rig.grigri, "status", "-m", "small", "--format", "json")
    return {
        "a write": [_p99(write, 100) for _ in range(_ROUNDS)],
        "a read": [_p99(partial(client.call, Status()), 100) for _ in range(_ROUNDS)],
        "the whole status command": [_p99(command, 100)],
    }


def _p99(action: Callable[[], object], runs: int) -> float:
    samples = []
    for _ in range(runs):
        time.sleep(_PAUSE)
        samples.append(1000 * timed(action))
    return statistics.quantiles(samples, n=100, method="inclusive")[-1]


def _get_stuck(rig: Rig, pool: ThreadPoolExecutor) -> None:
    with rig.add_model("stuck") as client:
        client.call(AddMachines(HANG_IN_LAUNCH, _STUCK_LAUNCHES))
    for _ in range(_STUCK_REQUESTS):
        pool.submit(_ask_in_vain, rig.connection())


def _ask_in_vain(connection: Connection) -> None:
    """Not through a `Client`, which would start the controller again once it has been stopped."""
    with suppress(Unavailable):
        send(connection, AddMachines(HANG_IN_CHECK), "stuck")
