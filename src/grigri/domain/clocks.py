"""The clock that measures how long something lasts, and steps of the wall clock."""

import time
from collections.abc import Callable

_SMALLEST_STEP = 2.0


def steady_time() -> float:
    """It never steps and, unlike `time.monotonic`, it runs on while the host is suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class StepDetector:
    """Notices when the wall clock parts from the steady one. Making one counts as a step."""

    def __init__(self, wall: Callable[[], float], steady: Callable[[], float]) -> None:
        self._wall, self._steady = wall, steady
        self._offset, self._last_step = wall() - steady(), steady()

    def step(self) -> float:
        """By how much the wall clock has stepped since the last look, or 0."""
        now, before = self._steady(), self._offset
        self._offset = self._wall() - now
        if abs(self._offset - before) <= _SMALLEST_STEP:
            return 0
        self._last_step = now
        return self._offset - before

    def seconds_since_step(self) -> float:
        self.step()
        return self._steady() - self._last_step
