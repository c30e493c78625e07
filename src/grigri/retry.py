"""Exponential back-off, and polling until a deadline."""

import itertools
import random
import time
from collections.abc import Iterator

_MOST_STEPS = 32  # past any limit, and far from an overflow


def backoff(attempt: int, first: float, longest: float, factor: int = 2) -> float:
    """The seconds to wait after a failed attempt, counted from 1."""
    return float(min(first * factor ** min(attempt - 1, _MOST_STEPS), longest))


def delays(first: float, longest: float) -> Iterator[float]:
    """Endless back-off, with jitter so that those who failed together do not return together."""
    for attempt in itertools.count(1):
        yield backoff(attempt, first, longest) * random.uniform(0.5, 1)


def polling(timeout: float, interval: float, longest: float = 0) -> Iterator[int]:
    """Count attempts: one at once, one after each interval, and a last at the deadline.

    With `longest`, the interval doubles up to that. A loop that runs to its end has timed out.
    """
    deadline = time.monotonic() + timeout
    for attempt in itertools.count(1):
        yield attempt
        if (left := deadline - time.monotonic()) <= 0:
            return
        time.sleep(min(backoff(attempt, interval, longest or interval), left))
