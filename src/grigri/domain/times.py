"""Moments as Juju writes them: RFC 3339, in UTC, to the second."""

import time
from functools import lru_cache


def rfc3339(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


@lru_cache(maxsize=16_384)  # Most of a large model's times are the same at each look.
def timestamp(seconds: float | None) -> str:
    """For a field that always holds a time. Go's zero time stands for none."""
    return "0001-01-01T00:00:00Z" if seconds is None else rfc3339(seconds)


def known_times(times: dict[str, float | None]) -> dict[str, str]:
    """For fields that are left out when they hold no time."""
    return {key: rfc3339(seconds) for key, seconds in times.items() if seconds is not None}
