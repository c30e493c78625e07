"""What is measured at one size. Each step gives samples, by the name of their figure."""

import os
import subprocess
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from benchmarks.frame import timed
from benchmarks.scale.rig import Cost, Rig, running_rig, settle
from grigri.client import Client, hosted
from grigri.wire.applications import SetConfig
from tests.support.cli import PROGRAM

Samples = dict[str, list[float]]
Watcher = Callable[[int], AbstractContextManager[object]]
_MODEL = "large"


def _samples(name: str, costs: Sequence[Cost]) -> Samples:
    return {name: [each.seconds for each in costs], f"{name} cpu": [each.cpu for each in costs]}


def _deploy(rig: Rig, client: Client, units: int) -> Samples:
    cost = rig.cost(partial(rig.fill, client, units))
    assert rig.fleet.hooks_run("start") == units
    rig.deploy(client, "one", [0])
    return _samples("deploy", [cost])


def _status(rig: Rig, client: Client, units: int) -> Samples:
    command = [PROGRAM, "status", "-m", _MODEL, "--format", "json"]
    run = partial(subprocess.run, command, env=rig.grigri.env, check=True, capture_output=True)
    assert run().stdout.count(b'"workload-status"') == units + 1
    return _samples("status", [rig.cost(run) for _ in range(3)])


def _reconfigure(rig: Rig, client: Client, application: str, units: int) -> Cost:
    def change() -> None:
        client.call(SetConfig(application, {"word": os.urandom(8).hex()}))
        settle(client)

    before = rig.fleet.hooks_run("config-changed")
    cost = rig.cost(change)
    assert rig.fleet.hooks_run("config-changed") == before + units
    return cost


def _config(rig: Rig, client: Client, units: int) -> Samples:
    runs = 3 if units <= 1000 else 2
    return _samples("config", [_reconfigure(rig, client, "many", units) for _ in range(runs)])


def _one_unit(rig: Rig, client: Client, units: int) -> Samples:
    return _samples("one-unit", [_reconfigure(rig, client, "one", 1) for _ in range(15)])


def _idle(rig: Rig, client: Client, units: int) -> Samples:
    """For long enough to take in a poll of the cloud, and two or three heartbeats of each agent."""
    cost = rig.cost(partial(time.sleep, 60))
    return {"idle": [100 * cost.cpu / cost.seconds]}


def _restart(rig: Rig, client: Client, units: int) -> Samples:
    """A controller that starts counts no unit as settled until its agent has reported again."""
    hosted.stop(rig.folder)
    start, answers = time.perf_counter(), []
    hosted.start(rig.folder)
    with ThreadPoolExecutor(1) as pool:
        back = pool.submit(lambda: (settle(client), time.perf_counter() - start, rig.cpu()))
        while not (answers and back.done()):
            answers.append(timed(partial(rig.grigri, "config", "-m", _MODEL, "one", "word")))
            time.sleep(0.25)
    return _samples("restart", [Cost(*back.result()[1:])]) | {"answer": [max(answers)]}


STEPS = {
    "deploy": _deploy,
    "idle": _idle,  # A change to all would make the agents ping in step, which costs less.
    "status": _status,
    "config": _config,
    "one-unit": _one_unit,
    "restart": _restart,
}


def measure(
    units: int,
    steps: Collection[str],
    *,
    postgresql: bool,
    watcher: Watcher = nullcontext,
    tell: Callable[[Samples], None] = lambda _: None,
) -> Samples:
    """Deploy comes first in any case. `watcher` is put on the controller for each step named."""
    samples: Samples = {}
    with running_rig(postgresql=postgresql) as rig, rig.add_model(_MODEL) as client:
        peak = 0.0
        for name in dict.fromkeys(["deploy", *steps]):
            with watcher(rig.pid) if name in steps and name != "restart" else nullcontext():
                taken = STEPS[name](rig, client, units)
            peak = max(peak, rig.peak_megabytes())
            tell(taken)
            samples |= taken
        tell(memory := {"memory": [peak]})
    return samples | memory
