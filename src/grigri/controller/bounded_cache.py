"""Bounded caches: they drop their oldest keys, so that callers cannot make them grow."""

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
T = TypeVar("T")


def put_bounded(cache: dict[K, T], key: K, value: T, max_size: int) -> None:
    cache[key] = value
    if len(cache) > max_size:
        del cache[next(iter(cache))]


class ExpiringCache(Generic[K, T]):
    """Its values can be taken out once, until they expire. Threads may share it."""

    def __init__(self) -> None:
        self._entries: OrderedDict[K, tuple[float, T]] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def put(self, key: K, value: T, expires: float) -> None:
        with self._lock:
            self._entries[key] = expires, value

    def pop(self, key: K, now: float) -> T | None:
        with self._lock:
            while self._entries and next(iter(self._entries.values()))[0] < now:
                self._entries.popitem(last=False)
            entry = self._entries.pop(key, None)
        return entry[1] if entry and now <= entry[0] else None
