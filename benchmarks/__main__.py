"""`python -m benchmarks [NAME...]`. It exits 1 if a goal is missed.

A module of benchmarks joins by adding its `BENCHMARKS` to the table here.
"""

import os
import sys

from benchmarks import deploying, failover
from benchmarks.frame import measure

BENCHMARKS = {
    benchmark.name: benchmark for module in (deploying, failover) for benchmark in module.BENCHMARKS
}


def main(names: list[str]) -> int:
    if unknown := [name for name in names if name not in BENCHMARKS]:
        known = ", ".join(BENCHMARKS)
        print(f"ERROR no benchmark is named {unknown[0]!r}; choose from {known}", file=sys.stderr)
        return 2
    print(f"{os.cpu_count()} processors, load {os.getloadavg()[0]:.1f}")
    missed = False
    for name in names or BENCHMARKS:
        result = measure(BENCHMARKS[name])
        print("", *result.lines(), sep="\n", flush=True)
        missed |= result.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
