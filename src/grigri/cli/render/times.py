"""Every way in which Juju prints a time. The controller sends seconds since the epoch."""

from __future__ import annotations

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from grigri.domain.documents import Json


def date_and_time(seconds: float, utc: bool) -> str:
    if utc:
        return time.strftime("%Y-%m-%d %H:%M:%SZ", time.gmtime(seconds))
    return _with_offset("%d %b %Y %H:%M:%S", seconds)


def time_of_day(seconds: float, utc: bool) -> str:
    if utc:
        return time.strftime("%H:%M:%S", time.gmtime(seconds))
    return _with_offset("%H:%M:%S", seconds)


def task_time(seconds: float, utc: bool) -> str:
    if utc:
        return time.strftime("%Y-%m-%d %H:%M:%S +0000 UTC", time.gmtime(seconds))
    return time.strftime("%Y-%m-%d %H:%M:%S %z %Z", time.localtime(seconds))


def log_time(seconds: float, *, utc: bool, date: bool, milliseconds: bool) -> str:
    moment = time.gmtime(seconds) if utc else time.localtime(seconds)
    text = time.strftime("%Y-%m-%d %H:%M:%S" if date else "%H:%M:%S", moment)
    return f"{text}.{int(seconds % 1 * 1000):03}" if milliseconds else text


def exact_time(seconds: float) -> str:
    return task_time(seconds, utc=True)


def time_ago(seconds: float) -> str:
    age = int(time.time() - seconds)
    if age >= 24 * 3600:
        return time.strftime("%Y-%m-%d", time.localtime(seconds))
    for size, unit in ((3600, "hour"), (60, "minute"), (1, "second")):
        if age >= max(size, 2):
            return f"{age // size} {unit}{'s' if age >= 2 * size else ''} ago"
    return "just now"


def format_times(document: Json, render: Callable[[float], str]) -> Json:
    """Turn each "since" in nested objects to text, to the second. In place, as a copy is slow."""
    texts: dict[int, str] = {}  # A large model has thousands of times in each second.
    parts = [document]
    for part in parts:
        parts += [each for each in part.values() if type(each) is dict]
        if isinstance(since := part.get("since"), (int, float)):
            if (second := int(since)) not in texts:
                texts[second] = render(since)
            part["since"] = texts[second]
    return document


def _with_offset(pattern: str, seconds: float) -> str:
    moment = time.localtime(seconds)
    offset = time.strftime("%z", moment)
    zone = f"{offset[:3]}:{offset[3:5]}" if moment.tm_gmtoff else "Z"
    return time.strftime(pattern, moment) + zone
