"""The change feed: says who should read again after a commit. It carries no data itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

# Stands for a model when changes may have been missed, or the nodes have changed.
ANYTHING = ""


@dataclass
class Change:
    model: str  # or `ANYTHING`
    revised: bool = False
    logged: bool = False
    scheduled: bool = False
    machines: set[str] = field(default_factory=set)  # whose agents have news


class Feed:
    def __init__(self) -> None:
        self._listeners: list[Callable[[Change], None]] = []

    def listen(self, listener: Callable[[Change], None]) -> None:
        """`listener` is called on the committing thread, and must not block."""
        self._listeners.append(listener)

    def publish(self, change: Change) -> None:
        for listener in self._listeners:
            listener(change)


def merged(changes: Iterable[Change]) -> list[Change]:
    """One for each model."""
    by_model: dict[str, Change] = {}
    for change in changes:
        whole = by_model.setdefault(change.model, Change(change.model))
        whole.revised |= change.revised
        whole.logged |= change.logged
        whole.scheduled |= change.scheduled
        whole.machines |= change.machines
    return list(by_model.values())
