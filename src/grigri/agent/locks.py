"""The locks under which hooks and tasks run."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Activity:
    """Counts the work that is under way, so that the agent can restart when there is none."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._count = 0
        self.waiting_pauses = 0

    @contextmanager
    def counted(self) -> Iterator[None]:
        self._add(1)
        try:
            yield
        finally:
            self._add(-1)

    @contextmanager
    def paused(self, timeout: float | None = None) -> Iterator[bool]:
        """Gives whether all has ended in time. Inside, nothing begins."""
        with self._changed:
            self.waiting_pauses += 1
            has_ended = self._changed.wait_for(lambda: not self._count, timeout)
            self.waiting_pauses -= 1
            yield has_ended

    def _add(self, change: int) -> None:
        with self._changed:
            self._count += change
            self._changed.notify_all()


class FairLock:
    """First come, first served, so that a busy unit starves no other."""

    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._changed = threading.Condition()
        self._queue: deque[object] = deque()

    @property
    def is_wanted(self) -> bool:
        """Whether anything waits for its holder to let go."""
        return len(self._queue) > 1 or self._activity.waiting_pauses > 0

    @contextmanager
    def held(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        ticket = object()
        with self._activity.counted():
            try:
                with self._changed:
                    self._queue.append(ticket)
                    if self._queue[0] is not ticket:
                        on_wait()
                    self._changed.wait_for(lambda: self._queue[0] is ticket)
                yield
            finally:
                with self._changed:
                    self._queue.remove(ticket)
                    self._changed.notify_all()
