"""The clock that measures how long something lasts."""

import time


def steady_time() -> float:
    """It never steps and, unlike `time.monotonic`, it runs on while the host is suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
