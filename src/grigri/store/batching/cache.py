"""The row cache of a batch, which reads ahead: its requests mostly ask alike, each of its own rows.

The first to ask about one of the batch's machines or units has the question put for them all. Rows
are kept by the values that they were looked up by, and follow the batch's own writes.

What is kept stays true because a reader has a snapshot, and a writer has its model's lock.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from grigri.store.filters import LISTS, MAX_PARAMETERS, Above
from grigri.store.journal import Key
from grigri.store.tables import table_info

Row = Sequence[Any]
Fetch = Callable[[type, tuple[str, ...], Mapping[str, object]], list[Any]]
_Names = tuple[str, ...]
_MOST_READS_AHEAD = 3  # for one kind of question, so that a wrong guess costs little


class _Index:
    """Some columns of a table's rows, by the values of some fields."""

    def __init__(self, kind: type, names: _Names, fields: _Names) -> None:
        key = table_info(kind).whole_key
        self.fields = fields
        self.columns = (*names, *dict.fromkeys(n for n in (*key, *fields) if n not in names))
        self.key_of, self.values_of = self._getter(key), self._getter(fields)
        self.rows: dict[Key, list[Row]] = {}

    def _getter(self, names: _Names) -> Callable[[Row], Key]:
        places = [self.columns.index(name) for name in names]
        return itemgetter(*places) if len(places) > 1 else lambda row: tuple(row[p] for p in places)


@dataclass
class _Table:
    indexes: dict[tuple[_Names, _Names], _Index] = field(default_factory=dict)
    changed: dict[Key, dict[str, Any]] = field(default_factory=dict)  # since its rows were read


class RowCache:
    def __init__(self, groups: Iterable[Collection[str]]) -> None:
        """What is asked about one name of a group will probably be asked about the others."""
        self._tables: defaultdict[type, _Table] = defaultdict(_Table)
        self._groups: dict[object, Collection[object]] = {}
        self._reads_ahead = Counter[tuple[type, _Names, _Names]]()
        for group in groups:
            self._add_group(group)

    def select(
        self, kind: type, names: _Names, filters: Mapping[str, Any], fetch: Fetch
    ) -> list[Any]:
        """Those columns of the rows that the filters choose."""
        choices = [each if isinstance(each, LISTS) else (each,) for each in filters.values()]
        table, fields = self._tables[kind], tuple(filters)
        if prod(map(len, choices)) > MAX_PARAMETERS or Above in map(type, filters.values()):
            return fetch(kind, names, filters)
        if (index := table.indexes.get((names, fields))) is None:
            index = table.indexes[names, fields] = _Index(kind, names, fields)
        wanted = dict.fromkeys(product(*choices))
        if not wanted.keys() <= index.rows.keys():
            may_widen = self._reads_ahead[kind, names, fields] < _MOST_READS_AHEAD
            if wider := self._widened(filters) if may_widen else None:
                self._reads_ahead[kind, names, fields] += 1
            found = fetch(kind, index.columns, wider or filters)
            if not _fill(index, wider or filters, found):
                return fetch(kind, names, filters)
            if wider and len(table_info(kind).key) == 1:  # such as the units of the machines
                self._add_group({index.key_of(row)[-1] for row in found})
        rows = [row for values in wanted for row in index.rows[values]]
        if table.changed:
            rows = [_updated(index, row, table.changed.get(index.key_of(row))) for row in rows]
        return rows if len(index.columns) == len(names) else [row[: len(names)] for row in rows]

    def insert(self, kind: type, rows: Sequence[Mapping[str, Any]]) -> None:
        for index in self._tables[kind].indexes.values():
            for each in rows:
                row = [each[name] for name in index.columns]
                if (known := index.rows.get(index.values_of(row))) is not None:
                    known.append(row)

    def update(self, kind: type, keys: Iterable[Key], changes: Mapping[str, Any]) -> None:
        table = self._tables[kind]
        for index in table.indexes.values():
            if not changes.keys().isdisjoint(index.fields):
                index.rows.clear()
        for key in keys:
            table.changed.setdefault(key, {}).update(changes)

    def has_updated(self, kind: type, rows: Sequence[Mapping[str, Any]]) -> bool:
        changed, key = self._tables[kind].changed, table_info(kind).whole_key
        return bool(changed) and any(tuple([row[n] for n in key]) in changed for row in rows)

    def forget(self, tables: Collection[sa.Table] | None = None) -> None:
        """The rows of those tables, or of all."""
        for kind, kept in self._tables.items():
            if tables is None or table_info(kind).table in tables:
                kept.indexes.clear()
                kept.changed.clear()

    def _add_group(self, names: Collection[Any]) -> None:
        if len(names) > 1:
            self._groups = dict.fromkeys((n for n in names if type(n) is str), names) | self._groups

    def _widened(self, filters: Mapping[str, Any]) -> dict[str, Any] | None:
        for name, value in filters.items():
            asked = value if isinstance(value, LISTS) else (value,)
            if group := next(filter(None, map(self._groups.get, asked)), None):
                wider = {**filters, name: {*asked, *group}}
                size = prod(len(each) for each in wider.values() if isinstance(each, LISTS))
                return wider if size <= MAX_PARAMETERS else None
        return None


def _fill(index: _Index, filters: Mapping[str, Any], rows: list[Row]) -> bool:
    """False if the database takes values for equal that Python does not, such as "1" and 1."""
    choices = [each if isinstance(each, LISTS) else (each,) for each in filters.values()]
    filled: dict[Key, list[Row]] = {values: [] for values in product(*choices)}
    for row in rows:
        if (same := filled.get(index.values_of(row))) is None:
            return False
        same.append(row)
    index.rows |= filled
    return True


def _updated(index: _Index, row: Row, changes: Mapping[str, Any] | None) -> Row:
    return list(map(changes.get, index.columns, row)) if changes else row
