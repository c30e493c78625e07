"""`python -m benchmarks.scale`: one size on one database, for tuning."""

import argparse
from contextlib import nullcontext

from benchmarks.frame import Series
from benchmarks.scale.profiling import profiled
from benchmarks.scale.steps import STEPS, Samples, measure

_UNITS = {"memory": "MB", "idle": "% of a core"}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scale")
    parser.add_argument("--units", type=int, default=1000)
    parser.add_argument("--postgresql", action="store_true")
    parser.add_argument("--only", action="append", choices=STEPS, help="default: all but idle")
    parser.add_argument("--profile", action="store_true", help="of each step but restart")
    given = parser.parse_args()
    steps = given.only or [name for name in STEPS if name != "idle"]
    watcher = profiled if given.profile else nullcontext
    measure(given.units, steps, postgresql=given.postgresql, watcher=watcher, tell=_show)


def _show(samples: Samples) -> None:
    for name, taken in samples.items():
        print(Series(name, taken).row(_UNITS.get(name, "s")), flush=True)


if __name__ == "__main__":
    main()
