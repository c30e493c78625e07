"""Following a model's hook runs: each once and in order, across outages and restores."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from grigri.client.api import Client
from grigri.client.notices import notices
from grigri.domain.errors import Conflict, Unavailable
from grigri.domain.frozen import frozen
from grigri.domain.names import check_application, check_unit, unit_tag
from grigri.domain.status import HookRun
from grigri.retry import delays
from grigri.wire.requests import MAX_WAIT
from grigri.wire.status import LogPage, ReadLog

_REMEMBERED = 10_000


@frozen
class HookEvent:
    time: float  # when the hook ended, by its machine's clock
    unit: str
    run: HookRun


class HookFeed:
    """The hook runs of these applications and units, or else of the whole model.

    It starts `last` runs before the moment at which it is made, or with None at the log's start.
    A unit's runs are all there by the time that it is seen to be idle or in error.
    """

    def __init__(self, client: Client, names: Sequence[str] = (), last: int | None = 0) -> None:
        self._client = client
        self._seen: dict[tuple[str, float], None] = {}
        tags = tuple(map(_tag, names)) or ("unit-*",)
        self._request = ReadLog(last=last, include=tags, only_hooks=True)
        self._unread: list[HookEvent] = []
        self._fetch(0)

    def read(self, wait: float = 0) -> list[HookEvent]:
        """The runs since the last call. With none, it waits up to `wait` seconds for one."""
        while self._fetch(0 if self._unread else wait):
            pass
        events, self._unread = self._unread, []
        return events

    def follow(self) -> Iterator[list[HookEvent]]:
        """Runs as they end, until the model is gone. It waits for a controller that is away."""
        pauses = delays(0.05, 2)
        while True:
            try:
                yield self.read(MAX_WAIT)
            except (Unavailable, Conflict) as error:  # A stopped controller is a conflict.
                notices.progress(f"Waiting for the controller: {error}")
                time.sleep(next(pauses))

    def _fetch(self, wait: float) -> bool:
        """Gives whether another page is there already."""
        page = self._client.call(replace(self._request, wait=wait))
        self._request = replace(self._request, after=page.cursor, last=None)
        self._unread += self._new_in(page)
        return page.more

    def _new_in(self, page: LogPage) -> Iterator[HookEvent]:
        """An agent sends its records again if their reply was lost."""
        for record in page.records:
            if record.hook and (key := (record.entity, record.time)) not in self._seen:
                self._seen[key] = None
                if len(self._seen) > _REMEMBERED:
                    del self._seen[next(iter(self._seen))]
                unit = "/".join(record.entity.removeprefix("unit-").rsplit("-", 1))
                yield HookEvent(record.time, unit, record.hook)


def _tag(name: str) -> str:
    return unit_tag(check_unit(name)) if "/" in name else f"application-{check_application(name)}"
