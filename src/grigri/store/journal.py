"""The undo journal of a dry run: each record that it wrote, as it was before the first write."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from grigri.store.tables import table_info


class RecordKey(NamedTuple):
    kind: type
    model: str  # a UUID; empty for a controller-wide record
    key: tuple[Any, ...]


class Journal:
    def __init__(self, kinds: Collection[type]) -> None:
        self.kinds = kinds  # Writes of any other kind cost nothing more.
        self.originals: dict[RecordKey, Any] = {}  # None for a record that was inserted

    def note(self, model: str, records: Iterable[object], *, are_new: bool = False) -> None:
        for record in records:
            stored = table_info(type(record))
            key = tuple(getattr(record, name) for name in stored.key)
            place = RecordKey(type(record), model if stored.in_model else "", key)
            self.originals.setdefault(place, None if are_new else record)

    def cascades_from(self, kind: type) -> Iterator[tuple[type, str, str]]:
        """Each kind that the database deletes with this one, its field, and the field named."""
        for other in self.kinds:
            for link in table_info(other).table.foreign_keys:
                is_cascade = link.ondelete == "CASCADE" and link.parent.name != "model"
                if is_cascade and link.column.table is table_info(kind).table:
                    yield other, link.parent.name, link.column.name
