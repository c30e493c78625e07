"""Both scenarios of tests/comparison, timed on a real Juju and then on grigri.

grigri is to be faster in every step, and ten times so where `deploy` starts a unit.
"""

import shlex
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.frame import Figure, Series, timed
from benchmarks.installing import installed_program
from tests.comparison.documents import model, reading
from tests.comparison.grigri_system import grigri_system
from tests.comparison.hooks.differences import KNOWN_PLACES
from tests.comparison.hooks.scenario import play
from tests.comparison.hooks.transcript import CLIENT, OF_JUJU, load
from tests.comparison.juju_system import juju_system
from tests.comparison.system import System
from tests.support.ssh_host import SshHost
from tests.support.waiting import eventually

_FULLEST = "refresh"  # After this step, machine 1 has three units.
_STATUS_RUNS = 5
_RESIDENT = """
for service in {services}; do
    for pid in $(cat "/sys/fs/cgroup/system.slice/$service.service/cgroup.procs"); do
        grep VmRSS "/proc/$pid/status"
    done
done
"""


@dataclass(frozen=True)
class Measured:
    label: str
    samples: list[float]
    unit: str = "s"
    times_jujus_at_most: float = 1


Scenario = Callable[[System], Iterator[Measured]]


def hooks() -> Iterator[Figure]:
    return _compare(hook_scenario)


def documents() -> Iterator[Figure]:
    return _compare(document_scenario)


def _compare(scenario: Scenario) -> Iterator[Figure]:
    theirs = _measure(scenario, partial(juju_system, quiet_seconds=1))
    with installed_program() as program:
        ours = _measure(scenario, partial(grigri_system, program=program))
    for our, their in zip(ours, theirs, strict=True):
        subject, baseline = Series(our.label, our.samples), Series("Juju", their.samples)
        yield Figure(subject, baseline, our.unit, times_at_most=our.times_jujus_at_most)


def _measure(
    scenario: Scenario, set_up: Callable[[Path], AbstractContextManager[System]]
) -> list[Measured]:
    with tempfile.TemporaryDirectory() as folder, set_up(Path(folder)) as system:
        return list(scenario(system))


def hook_scenario(system: System) -> Iterator[Measured]:
    """A step lasts until its command has returned and the last hook that it causes has ended."""
    yield Measured("bootstrap", [timed(system.bootstrap)])
    yield Measured("add-model", [timed(system.add_model)])
    started = timed(partial(_start_machines, system))
    yield Measured("add-machine for two hosts, until both have started", [started])
    total = 0.0
    for outcome in play(system, _hooks_by_step()):
        step, total = outcome.step, total + outcome.seconds
        label = f"exec: {step.name}" if step.unit else step.name
        deploys_unit = step.run.startswith("deploy ") and outcome.hooks
        yield Measured(label, [outcome.seconds], times_jujus_at_most=0.1 if deploys_unit else 1)
        if step.name == _FULLEST:
            yield from _at_rest(system)
    yield Measured("all steps of the scenario", [total])


def document_scenario(system: System) -> Iterator[Measured]:
    """Its charms record no times, so a step lasts as long as its command."""
    model.set_up(system)
    for paragraph in model.PARAGRAPHS:
        for line in paragraph:
            yield Measured(line, [timed(partial(system, *shlex.split(line)))])
        model.settle(system)
    for command in (*reading.TASKS, *reading.COMMANDS):
        for line in reading.in_each_format(command):
            yield Measured(line, [timed(partial(system.run, *shlex.split(line)))])


def _start_machines(system: System) -> None:
    system.add_machines()
    eventually(
        lambda: all(
            machine["juju-status"]["current"] == "started"
            for machine in system.json("status")["machines"].values()
        )
    )


def _at_rest(system: System) -> Iterator[Measured]:
    controller = _megabytes(system, system.controller_host, *system.controller_services)
    yield Measured("the controller with its database, resident", [controller], "MB", 0.2)
    agent = _megabytes(system, system.hosts[1], "jujud-machine-1")
    yield Measured("an agent with three units, resident", [agent], "MB")
    status = [timed(lambda: system.json("status")) for _ in range(_STATUS_RUNS)]
    yield Measured("status --format json, with four units", status)


def _megabytes(system: System, host: SshHost, *services: str) -> float:
    lines = system.shell(host, _RESIDENT.format(services=" ".join(services))).splitlines()
    return sum(int(line.split()[1]) for line in lines) * 1024 / 1e6


def _hooks_by_step() -> dict[str, Counter[str]]:
    """Those that both systems run."""
    due = {
        step: Counter(hook["hook"] for lane in lanes.keys() - {CLIENT} for hook in lanes[lane])
        for step, lanes in load(OF_JUJU.read_text()).items()
    }
    for place in KNOWN_PLACES:
        if "lacks" in place:
            due[place["step"]] -= Counter([place["lacks"]])
    return due
