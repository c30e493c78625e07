"""The writes that a batch holds back, to make them with one statement for many rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from grigri.store.journal import Key
from grigri.store.tables import metadata, table_info


class Write(NamedTuple):
    kind: type
    changed: tuple[str, ...]  # the fields that it updates; none if it inserts
    rows: list[Mapping[str, Any]]  # with their keys


class PendingWrites:
    def __init__(self) -> None:
        self._inserts: defaultdict[type, list[Mapping[str, Any]]] = defaultdict(list)
        self._updates: defaultdict[type, dict[Key, dict[str, Any]]] = defaultdict(dict)
        self._updated_fields: defaultdict[type, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._inserts or self._updates)

    def insert(self, kind: type, rows: Sequence[Mapping[str, Any]]) -> None:
        self._inserts[kind] += rows

    def update(self, kind: type, keys: Iterable[Key], changes: Mapping[str, Any]) -> None:
        """A row that is updated again, such as a counter, is still written once."""
        updates = self._updates[kind]
        self._updated_fields[kind].update(changes)
        for key in keys:
            updates.setdefault(key, {}).update(changes)

    def would_change(self, kind: type, fields: Iterable[str]) -> bool:
        """Whether they add a row of that kind, or set one of those fields."""
        return kind in self._inserts or not self._updated_fields[kind].isdisjoint(fields)

    def take(self) -> list[Write]:
        """In an order that foreign keys allow: a row is inserted before any that refers to it."""
        writes = [Write(kind, (), self._inserts[kind]) for kind in sorted(self._inserts, key=_rank)]
        for kind, updates in self._updates.items():
            writes += _by_fields(kind, updates)
        self._inserts.clear()
        self._updates.clear()
        self._updated_fields.clear()
        return writes


def _by_fields(kind: type, updates: Mapping[Key, dict[str, Any]]) -> Iterator[Write]:
    names = table_info(kind).whole_key
    alike: defaultdict[tuple[str, ...], list[Mapping[str, Any]]] = defaultdict(list)
    for key, changes in updates.items():
        alike[tuple(sorted(changes))].append(dict(zip(names, key, strict=True), **changes))
    return (Write(kind, fields, rows) for fields, rows in alike.items())


@cache
def _rank(kind: type) -> int:
    return metadata.sorted_tables.index(table_info(kind).table)
