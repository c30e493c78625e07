"""Bounded caches: a dict that drops its oldest key, so that callers cannot make it grow."""

from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


def put_bounded(cache: dict[K, T], key: K, value: T, max_size: int) -> None:
    cache[key] = value
    if len(cache) > max_size:
        del cache[next(iter(cache))]
