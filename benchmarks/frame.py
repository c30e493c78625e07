"""Figures, each with its baseline and its goal. A benchmark is a function that yields them."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

# A trial does one run, with any set-up and clean-up, and returns the amount that counts.
Trial = Callable[[], float]


@dataclass(frozen=True)
class Series:
    label: str
    samples: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def row(self, unit: str) -> str:
        low, high, count = min(self.samples), max(self.samples), len(self.samples)
        spread = f"  ({low:.4g} to {high:.4g}, {count} runs)" if count > 1 else ""
        return f"  {self.label:<62}{self.median:8.4g} {unit}{spread}"


@dataclass(frozen=True)
class Figure:
    subject: Series
    baseline: Series | None = None
    unit: str = "s"
    at_most: float | None = None  # a goal for the median, in the unit
    times_at_most: float | None = None  # a goal for its ratio to the baseline's

    @property
    def ratio(self) -> float:
        assert self.baseline
        return self.subject.median / self.baseline.median

    @property
    def goals(self) -> dict[str, bool]:
        """Whether each is met."""
        goals = {}
        if self.at_most is not None:
            goals[f"{self.at_most:g} {self.unit}"] = self.subject.median <= self.at_most
        if self.times_at_most is not None:
            goals[f"{self.times_at_most:g} times"] = self.ratio <= self.times_at_most
        return goals

    def lines(self) -> Iterator[str]:
        yield self.subject.row(self.unit)
        if self.baseline:
            yield self.baseline.row(self.unit)
            yield f"    {self.ratio:.3g} times the baseline"
        for goal, met in self.goals.items():
            yield f"    goal of at most {goal}: {'met' if met else 'MISSED'}"


Benchmark = Callable[[], Iterator[Figure]]


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def interleaved(runs: int, trials: dict[str, Trial]) -> list[Series]:
    """The trials take turns, so that a change in the host's load falls on all alike.

    The first turn warms caches and is not counted.
    """
    _, *turns = [[trial() for trial in trials.values()] for _ in range(1 + runs)]
    return [Series(*each) for each in zip(trials, zip(*turns, strict=True), strict=True)]
