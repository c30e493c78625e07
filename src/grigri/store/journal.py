"""The undo journal of a request: each record that it wrote, as it was before the first write.

A dry run and the change history are both made from it.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

from grigri.store.tables import table_info

R = TypeVar("R")
Key = tuple[Any, ...]


class RecordKey(NamedTuple):
    kind: type
    model: str  # a UUID; empty for a controller-wide record
    key: Key


class Journal:
    def __init__(self, kinds: Collection[type]) -> None:
        self.kinds = kinds  # Writes of any other kind cost nothing more.
        self.originals: dict[RecordKey, Any] = {}  # None for a record that was inserted

    def note(self, model: str, records: Iterable[object], *, are_new: bool = False) -> None:
        for record in records:
            place = _place(type(record), model, vars(record))
            self.originals.setdefault(place, None if are_new else record)

    def has(self, kind: type, model: str, filters: Mapping[str, object]) -> bool:
        """Whether the filters name one record by its key, and it has been noted."""
        is_key = all(isinstance(filters.get(name), str | int) for name in table_info(kind).key)
        return is_key and _place(kind, model, filters) in self.originals

    def originals_of(self, kind: type[R], model: str) -> dict[Key, R | None]:
        return {
            place.key: original
            for place, original in self.originals.items()
            if place.kind is kind and place.model == model
        }

    def cascades_from(self, kind: type) -> list[tuple[type, str, str]]:
        """Each kind that the database deletes with this one, its field, and the field named."""
        return [(other, *link) for other in self.kinds for link in _cascades(kind, other)]


@cache
def _cascades(parent: type, child: type) -> tuple[tuple[str, str], ...]:
    return tuple(
        (link.parent.name, link.column.name)
        for link in table_info(child).table.foreign_keys
        if link.ondelete == "CASCADE"
        and link.parent.name != "model"
        and link.column.table is table_info(parent).table
    )


def _place(kind: type, model: str, fields: Mapping[str, object]) -> RecordKey:
    stored = table_info(kind)
    key = tuple([fields[name] for name in stored.key])
    return RecordKey(kind, model if stored.in_model else "", key)
