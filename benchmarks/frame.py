"""Times a subject beside its baseline.

The two take turns, so that a change in the host's load falls on both. The first turn warms
caches and is not counted.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass

# A trial does one run, with any set-up and clean-up, and returns the seconds that count.
Trial = Callable[[], float]


@dataclass(frozen=True)
class Benchmark:
    name: str
    subject: str
    baseline: str
    trials: Callable[[], AbstractContextManager[tuple[Trial, Trial]]]
    runs: int = 5
    goal: float | None = None


@dataclass(frozen=True)
class Result:
    benchmark: Benchmark
    subject: list[float]
    baseline: list[float]

    @property
    def missed(self) -> bool:
        goal = self.benchmark.goal
        return goal is not None and statistics.median(self.subject) >= goal

    def lines(self) -> Iterator[str]:
        benchmark = self.benchmark
        ratio = statistics.median(self.subject) / statistics.median(self.baseline)
        yield f"{benchmark.name}: median (least to most) of {len(self.subject)} runs"
        yield _row(benchmark.subject, self.subject)
        yield _row(benchmark.baseline, self.baseline)
        yield f"  {ratio:.1f} times the baseline"
        if benchmark.goal is not None:
            yield f"  goal of under {benchmark.goal:g} s: {'MISSED' if self.missed else 'met'}"


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(benchmark: Benchmark) -> Result:
    with benchmark.trials() as (subject, baseline):
        _, *turns = [(subject(), baseline()) for _ in range(1 + benchmark.runs)]
    return Result(benchmark, [turn[0] for turn in turns], [turn[1] for turn in turns])


def _row(label: str, seconds: list[float]) -> str:
    spread = f"{min(seconds):.3f} to {max(seconds):.3f}"
    return f"  {label:<52}{statistics.median(seconds):7.3f} s  ({spread})"
