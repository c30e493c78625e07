"""Long polling. A request that asks for changes waits until a commit concerns it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from grigri.controller.metrics import HELD_POLLS
from grigri.store.feed import ANYTHING, Change, Feed

# Besides these two, a machine's id is the topic of what concerns its agent.
REVISED = "revised"
LOGGED = "logged"
EVERY_MODEL = "every model"  # in place of a UUID, with the topic REVISED


class LongPolls:
    """Used from the event loop alone; the feed reaches it from any thread."""

    def __init__(self, feed: Feed) -> None:
        self._events: defaultdict[tuple[str, str], set[asyncio.Event]] = defaultdict(set)
        # The revision at which each agent was last answered, while nothing has concerned it since.
        self.last_sent: dict[tuple[str, str], int] = {}
        loop = asyncio.get_running_loop()

        def announce(change: Change) -> None:
            loop.call_soon_threadsafe(self._on_change, change)

        feed.listen(announce)

    @contextmanager
    def on(self, model: str, topic: str) -> Iterator[asyncio.Event]:
        """An event that is set by each change from now on. Look at the store after taking it."""
        event, key = asyncio.Event(), (model, topic)
        self._events[key].add(event)
        try:
            with HELD_POLLS.track_inprogress():
                yield event
        finally:
            self._events[key].discard(event)
            if not self._events[key]:
                del self._events[key]

    def wake(self, model: str, topic: str) -> None:
        self.last_sent.pop((model, topic), None)
        for event in self._events.get((model, topic), ()):
            event.set()

    def _on_change(self, change: Change) -> None:
        if change.model == ANYTHING:
            self.last_sent.clear()
            for event in chain.from_iterable(self._events.values()):
                event.set()
        if change.revised or change.scheduled:  # A new model has only scheduled its first job.
            for event in self._events.get((EVERY_MODEL, REVISED), ()):
                event.set()
        topics = [
            *change.machines,
            *[REVISED] * (change.revised or change.scheduled),
            *[LOGGED] * change.logged,
        ]
        for topic in topics:
            self.wake(change.model, topic)
