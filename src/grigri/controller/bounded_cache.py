"""A dict that forgets its oldest key, for what callers could otherwise make grow without end."""

from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


def put_bounded(memory: dict[K, T], key: K, value: T, most: int) -> None:
    memory[key] = value
    if len(memory) > most:
        del memory[next(iter(memory))]
