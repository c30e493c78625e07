"""Each step at three sizes, against its goals. The medians are saved for the plot."""

import json
import statistics
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.frame import Figure, Series
from benchmarks.scale.rig import UNITS_ON_A_MACHINE
from benchmarks.scale.steps import STEPS, Samples, measure

SIZES = (100, 1000, 10_000)
SAVED = Path(__file__).parents[2] / "dist" / "scale"
TITLES = {
    "memory": "peak resident memory",
    "status": "status --format json",
    "config": "config change, until settled",
    "one-unit": "one-unit change, until settled",
    "deploy": "deploy, until settled",
    "restart": "restart, until all agents are back",
}
_AT_THE_LARGEST = {"memory": 1024, "status": 1, "config": 10, "restart": 30}
_ON_POSTGRESQL = _AT_THE_LARGEST | {"config": 5, "restart": 15}
_IDLE_PERCENT = 3
_GROWTH = 12
# "The same at every size", with room for the noise in a few milliseconds.
_GROWTH_OF_ONE_UNIT = 1.5


def on_sqlite() -> Iterator[Figure]:
    return _on("SQLite")


def on_postgresql() -> Iterator[Figure]:
    return _on("PostgreSQL")


def _on(database: str) -> Iterator[Figure]:
    taken = {}
    for units in SIZES:
        # Idleness takes long to measure, and is too slight to see in a few agents.
        steps = [name for name in STEPS if name != "idle" or units == SIZES[-1]]
        taken[units] = measure(units, steps, postgresql=database == "PostgreSQL")
    _save(database, taken)
    goals = _ON_POSTGRESQL if database == "PostgreSQL" else _AT_THE_LARGEST
    for name in TITLES:
        yield from _growth(name, taken, goals.get(name))
    largest = taken[SIZES[-1]]
    yield Figure(Series("the slowest CLI command during the largest restart", largest["answer"]))
    agents = SIZES[-1] // UNITS_ON_A_MACHINE
    yield Figure(
        Series(f"controller's CPU, {agents:,} idle agents", largest["idle"]),
        unit="%",
        at_most=_IDLE_PERCENT,
    )


def _growth(name: str, taken: dict[int, Samples], at_most: float | None) -> Iterator[Figure]:
    unit = "MB" if name == "memory" else "s"
    growth = _GROWTH_OF_ONE_UNIT if name == "one-unit" else _GROWTH
    series = [Series(f"{TITLES[name]}, {units:,} units", taken[units][name]) for units in SIZES]
    for smaller, larger in pairwise(series):
        goal = at_most if larger is series[-1] else None
        yield Figure(larger, smaller, unit, at_most=goal, times_at_most=growth)
    for units, samples in taken.items():
        if cpu := samples.get(f"{name} cpu"):
            yield Figure(Series(f"  the controller's CPU time in that, {units:,} units", cpu))


def _save(database: str, taken: dict[int, Samples]) -> None:
    medians = {
        units: {name: statistics.median(values) for name, values in samples.items()}
        for units, samples in taken.items()
    }
    SAVED.mkdir(parents=True, exist_ok=True)
    (SAVED / f"{database}.json").write_text(json.dumps(medians, indent=1))
