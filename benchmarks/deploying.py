"""How long a user waits for a shell charm to be active, and for its status."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.frame import Benchmark, Trial, timed
from tests.support.cli import Grigri
from tests.support.shell_charms import write_shell_charm

# A step acts on a model, and returns the seconds that count.
Step = Callable[[Grigri], float]


@contextmanager
def empty_data() -> Iterator[Grigri]:
    folder = Path(tempfile.mkdtemp(prefix="grigri-bench-"))
    grigri = Grigri(folder / "data", folder / "cache")
    try:
        yield grigri
    finally:
        grigri.kill_controllers()  # If this fails the folder stays, so that it can be tried again.
        shutil.rmtree(folder)


def _settle(grigri: Grigri, *command: object) -> float:
    return timed(lambda: grigri(*command)) + timed(grigri.wait)


def _deploy(grigri: Grigri) -> float:
    seconds = _settle(grigri, "deploy", write_shell_charm(grigri.data.with_name("charm")))
    assert grigri.unit("demo/0")["workload-status"]["current"] == "active"
    return seconds


def _add_machine(grigri: Grigri) -> float:
    return _settle(grigri, "add-machine")


def _bootstrap(grigri: Grigri) -> float:
    return timed(lambda: grigri("bootstrap", "local", "local"))


def _from_nothing(step: Step) -> float:
    with empty_data() as grigri:
        return step(grigri)


def _in_new_model(grigri: Grigri, step: Step) -> float:
    grigri("add-model", "bench")
    seconds = step(grigri)
    grigri("destroy-model", "bench", "--no-prompt")
    return seconds


@contextmanager
def _first_deploys() -> Iterator[tuple[Trial, Trial]]:
    yield partial(_from_nothing, _deploy), partial(_from_nothing, _bootstrap)


@contextmanager
def _later_deploys() -> Iterator[tuple[Trial, Trial]]:
    with empty_data() as grigri:
        yield partial(_in_new_model, grigri, _deploy), partial(_in_new_model, grigri, _add_machine)


@contextmanager
def _statuses() -> Iterator[tuple[Trial, Trial]]:
    with empty_data() as grigri:
        _deploy(grigri)
        status = partial(grigri, "status", "--format", "json")
        python = partial(subprocess.run, [sys.executable, "-c", "pass"], check=True)
        yield partial(timed, status), partial(timed, python)


BENCHMARKS = (
    Benchmark(
        "first-deploy",
        "nothing to active, bootstrap included",
        "bootstrap alone",
        _first_deploys,
        goal=5,
    ),
    Benchmark(
        "deploy",
        "deploy to active, on a running controller",
        "add-machine to started",
        _later_deploys,
    ),
    Benchmark("status", "status --format json, one unit", "python -c pass", _statuses, runs=30),
)
