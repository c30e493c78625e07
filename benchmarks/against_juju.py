"""The scenario of tests/comparison, timed on a real Juju and then on grigri."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.frame import Figure, Series, timed
from tests.comparison.grigri_system import grigri_system
from tests.comparison.hooks.differences import KNOWN_PLACES
from tests.comparison.hooks.scenario import play
from tests.comparison.hooks.transcript import CLIENT, OF_JUJU, load
from tests.comparison.juju_system import juju_system
from tests.comparison.system import System
from tests.support.ssh_host import SshHost
from tests.support.waiting import eventually

# Samples, by their label and unit.
Samples = defaultdict[tuple[str, str], list[float]]

_FULLEST = "refresh"  # After this step, machine 1 has three units.
_STATUS_RUNS = 5
_RESIDENT = """
for service in {services}; do
    for pid in $(cat "/sys/fs/cgroup/system.slice/$service.service/cgroup.procs"); do
        grep VmRSS "/proc/$pid/status"
    done
done
"""


def against_juju() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, juju_system(Path(folder)) as juju:
        juju.quiet_seconds = 1  # Each step waits for its hooks by name.
        theirs = _measure(juju)
    with tempfile.TemporaryDirectory() as folder, grigri_system(Path(folder)) as grigri:
        ours = _measure(grigri)
    for (label, unit), samples in ours.items():
        yield Figure(
            Series(label, samples), Series(f"Juju {juju.version}", theirs[label, unit]), unit
        )


def _measure(system: System) -> Samples:
    samples: Samples = defaultdict(list)
    samples["bootstrap", "s"].append(timed(system.bootstrap))
    samples["add-model", "s"].append(timed(system.add_model))
    samples["add-machine for two hosts, until both have started", "s"].append(
        timed(lambda: _start_machines(system))
    )
    total = 0.0
    for outcome in play(system, _hooks_by_step()):
        total += outcome.seconds
        label = "exec of hook tools, with the hooks that follow" if outcome.step.unit else None
        samples[label or outcome.step.name, "s"].append(outcome.seconds)
        if outcome.step.name == _FULLEST:
            at_fullest = _measure_at_rest(system)
    samples["all steps of the scenario", "s"].append(total)
    return samples | at_fullest


def _start_machines(system: System) -> None:
    system.add_machines()
    eventually(
        lambda: all(
            machine["juju-status"]["current"] == "started"
            for machine in system.json("status")["machines"].values()
        )
    )


def _measure_at_rest(system: System) -> dict[tuple[str, str], list[float]]:
    controller = _megabytes(system, system.controller_host, *system.controller_services)
    agent = _megabytes(system, system.hosts[1], "jujud-machine-1")
    status = [timed(lambda: system.json("status")) for _ in range(_STATUS_RUNS)]
    return {
        ("status --format json, with four units", "s"): status,
        ("the controller with its database, resident", "MB"): [controller],
        ("an agent with three units, resident", "MB"): [agent],
    }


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
