"""Times and durations as Juju writes them: RFC 3339 in UTC, and 90s, 5m, 1h30m or 250ms."""

import re
import time
from functools import lru_cache

from grigri.domain.errors import Invalid, quoted

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = r"([0-9]{1,12}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(ns|us|µs|ms|s|m|h)"


def rfc3339(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


@lru_cache(maxsize=16_384)  # Most of a large model's times are the same at each look.
def timestamp(seconds: float | None) -> str:
    """For a field that always holds a time. Go's zero time stands for none."""
    return "0001-01-01T00:00:00Z" if seconds is None else rfc3339(seconds)


def known_times(times: dict[str, float | None]) -> dict[str, str]:
    """For fields that are left out when they hold no time."""
    return {key: rfc3339(seconds) for key, seconds in times.items() if seconds is not None}


def format_duration(seconds: float) -> str:
    """To the whole second, like 45s or 1h0m5s."""
    minutes, whole = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h" * bool(hours) + f"{minutes}m" * bool(hours or minutes) + f"{whole}s"


def parse_duration(text: str) -> float:
    """The duration in seconds."""
    if text != "0" and not re.fullmatch(f"(?:{_PART}){{1,6}}", text):
        raise Invalid(f"{quoted(text)} is not a duration", cure="write it like 30s, 5m or 1h30m")
    return float(sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text)))
