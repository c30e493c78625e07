"""Waiting on a condition that no event announces."""

import time


def eventually(condition, timeout=60):
    """Return the first true value of `condition()`, or fail at the deadline."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout}s"
        time.sleep(0.05)
    return value
