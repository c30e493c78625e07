"""Durations as Juju writes them: 90s, 5m, 1h30m, 250ms."""

import re

from grigri.domain.errors import Invalid, quoted

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = r"([0-9]{1,12}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(ns|us|µs|ms|s|m|h)"


def parse_duration(text: str) -> float:
    """The duration in seconds."""
    if text != "0" and not re.fullmatch(f"(?:{_PART}){{1,6}}", text):
        raise Invalid(f"{quoted(text)} is not a duration", cure="write it like 30s, 5m or 1h30m")
    return float(sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text)))
