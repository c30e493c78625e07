"""Shrinking: the fewest and simplest steps that still fail in the same way, by delta debugging."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from grigri.cli.chaos.steps import Step
from grigri.cli.chaos.verdict import Finding
from grigri.wire.why import Cause

Steps = tuple[Step, ...]

_OTHER_SHUFFLES = 8


@dataclass(frozen=True)
class Failure:
    finding: Finding
    steps: Steps  # the last is the one that failed
    commands: tuple[tuple[str, ...], ...] = ()  # those that each step ran
    causes: tuple[Cause, ...] = ()  # what `why` said


def shrink(failure: Failure, replay: Callable[[Steps], Failure | None]) -> Failure | None:
    """`replay` takes steps from the snapshot. None: no replay failed, not even of them all."""
    tried: set[Steps] = set()

    def first_to_fail(candidates: Iterator[Steps]) -> Failure | None:
        for steps in candidates:
            if steps not in tried:
                tried.add(steps)
                if (found := replay(steps)) and found.finding.is_like(failure.finding):
                    return found
        return None

    if (best := first_to_fail(_likely(failure))) is None:
        return None
    while smaller := first_to_fail(_smaller(best.steps)):
        best = smaller
    return best


def _likely(failure: Failure) -> Iterator[Steps]:
    """Most bugs need only the last step."""
    last, finding = failure.steps[-1], failure.finding
    # Such a hook may have lost a race for its data, which a replay would win as often as not.
    if finding.hook.endswith(("-relation-created", "-relation-joined", "-relation-changed")) and (
        late := last.with_late_data(finding.application)
    ):
        yield (late,)
    yield (last,)
    # A shuffle depends on the numbers of units and relations, which earlier steps have raised.
    if (fault := last.fault) and fault.kind == "shuffle-hooks":
        yield from ((replace(last, fault=replace(fault, seed=n)),) for n in range(_OTHER_SHUFFLES))
    yield failure.steps


def _smaller(steps: Steps) -> Iterator[Steps]:
    """Less a run of the earlier steps, the longest runs first; then with one step made simpler."""
    earlier, size = steps[:-1], len(steps) - 1
    while size:
        for start in range(0, len(earlier), size):
            yield (*earlier[:start], *earlier[start + size :], steps[-1])
        size = (size + 1) // 2 if size > 1 else 0
    for index, step in enumerate(steps):
        yield from ((*steps[:index], each, *steps[index + 1 :]) for each in step.simpler())
