"""A batch: a unit of work for many requests, each of which sees what those before it wrote.

Inserts, and updates by key, are held back until a statement depends on them, or the commit. So a
constraint may fail at another request than the one that broke it. Whoever runs a batch must then
run its requests one by one.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, product
from typing import Any

import sqlalchemy as sa

from grigri.store.batching.cache import RowCache
from grigri.store.batching.writes import PendingWrites
from grigri.store.filters import Above, choices
from grigri.store.records.models import Model
from grigri.store.tables import metadata, table_info


class Batch:
    def __init__(self, groups: Iterable[Collection[str]]) -> None:
        self.cache = RowCache(groups)
        self.writes = PendingWrites()
        self.locked: set[str] = set()  # the models whose lock it holds

    def note_write(self, statement: sa.Insert | sa.Update | sa.Delete) -> None:
        """One that was not held back, and whose rows it does not know."""
        table = statement.table
        assert isinstance(table, sa.Table)
        if "model" not in table.c:  # It may wait for another's commit, as no model's lock is its.
            self.cache.forget()
        else:
            self.cache.forget(_deleted_with(table) if statement.is_delete else {table})

    def defer_insert(self, kind: type, rows: Sequence[Mapping[str, Any]]) -> bool:
        """Whether it could. An earlier update, which found no such row, must not come after it."""
        if not table_info(kind).in_model or self.cache.has_updated(kind, rows):
            return False
        if _has_nul(chain.from_iterable(row.values() for row in rows)):
            return False
        self.cache.insert(kind, rows)
        self.writes.insert(kind, rows)
        return True

    def defer_update(
        self, kind: type, changes: Mapping[str, Any], filters: Mapping[str, Any]
    ) -> bool:
        """Whether it could: the filters must be keys, of rows that a model's lock covers."""
        stored = table_info(kind)
        if not (stored.in_model or kind is Model) or filters.keys() != set(stored.whole_key):
            return False
        if any(changes.get(name, value) != value for name, value in filters.items()):
            return False
        changes = {name: value for name, value in changes.items() if name not in filters}
        values = [filters[name] for name in stored.whole_key]
        if not changes or Above in map(type, values):
            return False
        keys = list(product(*map(choices, values)))
        if _has_nul(chain(changes.values(), *keys)):
            return False
        self.cache.update(kind, keys, changes)
        self.writes.update(kind, keys, changes)
        return True


def _has_nul(values: Iterable[object]) -> bool:
    """Such text is not stored as it is given, so the cache could not tell what is read back."""
    return any(isinstance(each, str) and "\0" in each for each in values)


@cache
def _deleted_with(table: sa.Table) -> frozenset[sa.Table]:
    """Itself, and those to which a deletion cascades."""
    reached = {table}
    for other in metadata.sorted_tables:  # Each comes after those that it refers to.
        if any(key.ondelete and key.column.table in reached for key in other.foreign_keys):
            reached.add(other)
    return frozenset(reached)
