"""A batch: a unit of work for many requests, each of which sees what those before it wrote.

Inserts, and updates by key, are held back until the session next runs any statement, or commits.
So a constraint may fail at another request than the one that broke it. Whoever runs a batch must
then run its requests one by one.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from grigri.store.batching.cache import RowCache
from grigri.store.batching.writes import PendingWrites
from grigri.store.filters import LISTS, Above
from grigri.store.records.models import Model
from grigri.store.tables import table_info


class Batch:
    def __init__(self, groups: Iterable[Collection[str]]) -> None:
        self.cache = RowCache(groups)
        self.writes = PendingWrites()
        self.locked: set[str] = set()  # the models whose lock it holds

    def defer_insert(self, kind: type, rows: Sequence[Mapping[str, Any]]) -> bool:
        """Whether it could. An earlier update, which found no such row, must not come after it."""
        if not table_info(kind).in_model or self.cache.has_updated(kind, rows):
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
        keys = list(product(*[each if isinstance(each, LISTS) else (each,) for each in values]))
        self.cache.update(kind, keys, changes)
        self.writes.update(kind, keys, changes)
        return True
