"""What everyday commands cost on a running controller, and what it costs between them."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.deploying import deploy_demo, empty_data
from benchmarks.frame import Figure, Series, Trial, interleaved, timed
from benchmarks.installing import installed_program
from benchmarks.process_metrics import processor_seconds, resident_bytes
from tests.support.cli import Grigri

_IDLE_SECONDS = 30  # longer than an agent's poll is held


def status() -> Iterator[Figure]:
    with installed_program() as program, empty_data() as grigri:
        deploy_demo(grigri, "--num-units", 10)
        as_json, local, remote = (program, "status", "--format", "json"), grigri, _as_remote(grigri)
        trials = {
            "status --format json, 10 units, on the local socket": _trial(local, *as_json),
            "status --format json, 10 units, over TLS": _trial(remote, *as_json),
            "status as a table, 10 units, on the local socket": _trial(local, program, "status"),
            "python -c pass": _trial(local, program.with_name("python"), "-c", "pass"),
        }
        on_socket, over_tls, table, baseline = interleaved(30, trials)
    yield Figure(on_socket, baseline, times_at_most=2)
    yield Figure(over_tls, baseline, times_at_most=6)
    yield Figure(table, baseline)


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


def _trial(grigri: Grigri, *command: str | Path) -> Trial:
    run = partial(subprocess.run, command, env=grigri.env, capture_output=True, check=True)
    return partial(timed, run)


def _as_remote(grigri: Grigri) -> Grigri:
    """A client that has the same files but not the controller's folder, so must use TLS."""
    data = grigri.data.with_name("remote")
    data.mkdir()
    for file in grigri.data.glob("*.yaml"):
        shutil.copy(file, data)
    return replace(grigri, data=data)
