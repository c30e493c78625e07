"""An entity's past: the hooks that its agent logged, among the statuses that it had."""

import re
from collections.abc import Iterable

from grigri.wire.requests import Document
from grigri.wire.status import LogRecord

AGENT_MODULE = "grigri.agent"
_RAN = re.compile(r'ran "(?P<hook>[^"]+)" hook(?: in (?P<seconds>\d+\.\d+)s)?')
_FAILED = re.compile(r'hook "(?P<hook>[^"]+)" failed: (?P<cause>.*)', re.DOTALL)


def timeline(statuses: Iterable[Document], records: Iterable[LogRecord]) -> list[Document]:
    """Newest first."""
    events = [
        {"time": each["since"], "state": each["status"], "message": each["message"]}
        for each in statuses
    ]
    events += filter(None, map(_hook, records))
    return sorted(events, key=lambda event: event["time"])[::-1]


def _hook(record: LogRecord) -> Document | None:
    if ran := _RAN.fullmatch(record.message):
        seconds = ran["seconds"] and float(ran["seconds"])
        return {"time": record.time, "hook": ran["hook"], "state": "ran", "seconds": seconds}
    if failed := _FAILED.fullmatch(record.message):
        hook, cause = failed.groups()
        return {"time": record.time, "hook": hook, "state": "failed", "message": cause}
    return None
