"""What everyday commands cost on a running controller, and what it costs between them."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.ansible_baseline import ansible_on
from benchmarks.deploying import deploy_demo, empty_data
from benchmarks.frame import Figure, Series, interleaved, timed
from benchmarks.process_metrics import processor_seconds, resident_bytes
from tests.support.cli import Grigri

_MACHINES = 20
_IDLE_SECONDS = 30  # longer than an agent's poll is held


def status() -> Iterator[Figure]:
    with empty_data() as grigri:
        deploy_demo(grigri, "--num-units", 10)
        command = ("status", "--format", "json")
        python = partial(
            subprocess.run, [sys.executable, "-c", "pass"], capture_output=True, check=True
        )
        runs = {
            "status --format json, 10 units, on the local socket": partial(grigri, *command),
            "status --format json, 10 units, over TLS": partial(_as_remote(grigri), *command),
            "python -c pass": python,
        }
        local, tls, baseline = interleaved(30, {k: partial(timed, v) for k, v in runs.items()})
    yield Figure(local, baseline, times_at_most=4)
    yield Figure(tls, baseline, times_at_most=6)


def exec_on_all() -> Iterator[Figure]:
    with empty_data() as grigri:
        grigri("add-machine", "-n", _MACHINES)
        grigri.wait()
        with ansible_on(grigri, grigri.data.with_name("ansible")) as ansible:
            trials = {
                f"exec --all, {_MACHINES} machines": partial(grigri, "exec", "--all", "hostname"),
                "Ansible's command module, pipelined": partial(ansible, "hostname"),
            }
            for run in trials.values():
                assert len({w for w in run().split() if w.startswith("juju-")}) == _MACHINES
            series = interleaved(3, {label: partial(timed, run) for label, run in trials.items()})
    yield Figure(*series, times_at_most=0.1)


def idle_controller() -> Iterator[Figure]:
    with empty_data() as grigri:
        deploy_demo(grigri, "--num-units", 3)
        process = Path("/proc", str(grigri.controller_pid()))
        time.sleep(2)  # for the last logs to arrive
        before = processor_seconds(process)
        time.sleep(_IDLE_SECONDS)
        after = processor_seconds(process)
        megabytes = resident_bytes(process) / 1e6
    spent = sum(total - before.get(thread, 0) for thread, total in after.items())
    share = 100 * spent / _IDLE_SECONDS
    yield Figure(Series("idle controller, 3 units: resident", [megabytes]), unit="MB", at_most=120)
    yield Figure(Series("idle controller, 3 units: of a core", [share]), unit="%", at_most=0.5)


def _as_remote(grigri: Grigri) -> Grigri:
    """A client that has the same files but not the controller's folder, so must use TLS."""
    data = grigri.data.with_name("remote")
    data.mkdir()
    for file in grigri.data.glob("*.yaml"):
        shutil.copy(file, data)
    return replace(grigri, data=data)
