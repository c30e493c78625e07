"""The row cache of a batch, which reads ahead: its requests mostly ask alike, each of its own rows.

The first to ask about one of the batch's machines or units has the question put for them all. Rows
are kept by the values that they were looked up by, and follow the batch's own writes.

What is kept stays true because a reader has a snapshot, and a writer has its model's lock.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import inf, prod
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from grigri.store.filters import MAX_PARAMETERS, Above, choices
from grigri.store.journal import Key
from grigri.store.tables import table_info

Row = Sequence[Any]
Fetch = Callable[[type, tuple[str, ...], Mapping[str, object]], list[Any]]
_Names = tuple[str, ...]
_Floors = dict[str, float]  # the filters that are `Above`
_MOST_READS_AHEAD = 3  # for one kind of question, so that a wrong guess costs little


class _Index:
    """Some columns of a table's rows, by the values of some fields."""

    def __init__(self, kind: type, names: _Names, equal: _Names, above: _Names) -> None:
        key = table_info(kind).whole_key
        self.kind, self.fields = kind, (*equal, *above)
        self.columns = (*names, *dict.fromkeys(n for n in (*key, *self.fields) if n not in names))
        self.key_of, self.values_of = self._getter(key), self._getter(equal)
        self.rows: dict[Key, list[Row]] = {}
        self.floors: _Floors = {}  # It lacks the rows that are not above these.
        self.reads_ahead = 0

    def has(self, wanted: Mapping[Key, None], floors: _Floors) -> bool:
        if floors and any(floor < self.floors.get(name, inf) for name, floor in floors.items()):
            return False
        return wanted.keys() <= self.rows.keys()

    def fill(self, equal: Mapping[str, Any], floors: _Floors, rows: list[Row]) -> bool:
        """False if the database takes values for equal that Python does not, such as "1" and 1."""
        filled: dict[Key, list[Row]] = {values: [] for values in _combinations(equal)}
        for row in rows:
            if (same := filled.get(self.values_of(row))) is None:
                return False
            same.append(row)
        if floors != self.floors:
            self.rows, self.floors = {}, floors
        self.rows |= filled
        return True

    def _getter(self, names: _Names) -> Callable[[Row], Key]:
        places = [self.columns.index(name) for name in names]
        return itemgetter(*places) if len(places) > 1 else lambda row: tuple(row[p] for p in places)


@dataclass
class _Table:
    indexes: dict[tuple[_Names, ...], _Index] = field(default_factory=dict)
    changed: dict[Key, dict[str, Any]] = field(default_factory=dict)  # since its rows were read


class RowCache:
    def __init__(self, groups: Iterable[Collection[str]]) -> None:
        """What is asked about one name of a group will probably be asked about the others."""
        self._tables: defaultdict[type, _Table] = defaultdict(_Table)
        self._groups: dict[object, Collection[object]] = {}
        for group in groups:
            self._add_group(group)

    def select(
        self, kind: type, names: _Names, filters: Mapping[str, Any], fetch: Fetch
    ) -> list[Any] | None:
        """Those columns of the rows that the filters choose. None if it cannot keep them.

        `fetch` must choose the right rows, but may give them without the batch's updates.
        """
        equal = {name: each for name, each in filters.items() if type(each) is not Above}
        floors = {name: filters[name].value for name in filters if name not in equal}
        if _size(equal) > MAX_PARAMETERS:
            return None
        table, shape = self._tables[kind], (names, tuple(equal), tuple(floors))
        if (index := table.indexes.get(shape)) is None:
            index = table.indexes[shape] = _Index(kind, *shape)
        wanted = dict.fromkeys(_combinations(equal))
        if not (index.has(wanted, floors) or self._load(index, equal, floors, fetch)):
            return None
        rows = [row for values in wanted for row in index.rows[values]]
        if table.changed:
            rows = [_updated(index, row, table.changed.get(index.key_of(row))) for row in rows]
        for name, floor in floors.items():
            place = index.columns.index(name)
            rows = [row for row in rows if row[place] is not None and row[place] > floor]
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
                kept.changed.clear()
                for index in kept.indexes.values():
                    index.rows.clear()

    def _load(self, index: _Index, equal: dict[str, Any], floors: _Floors, fetch: Fetch) -> bool:
        wider = self._widened(equal) if index.reads_ahead < _MOST_READS_AHEAD else None
        if floors and not wider:
            return False  # It would displace what was read ahead.
        above = {name: Above(floor) for name, floor in floors.items()}
        found = fetch(index.kind, index.columns, (wider or equal) | above)
        if wider:
            index.reads_ahead += 1
            if len(table_info(index.kind).key) == 1 and len(found) > 1:  # the machines' units, say
                self._add_group({index.key_of(row)[-1] for row in found})
        return index.fill(wider or equal, floors, found)

    def _add_group(self, names: Collection[Any]) -> None:
        """A name stays in its first group, so what is asked of one unit is not read for all."""
        self._groups = dict.fromkeys((n for n in names if type(n) is str), names) | self._groups

    def _widened(self, filters: Mapping[str, Any]) -> dict[str, Any] | None:
        for name, value in filters.items():
            asked = choices(value)
            if group := next(filter(None, map(self._groups.get, asked)), None):
                wider = {**filters, name: {*asked, *group}}
                return wider if _size(wider) <= MAX_PARAMETERS else None
        return None


def _combinations(filters: Mapping[str, Any]) -> Iterable[Key]:
    return product(*map(choices, filters.values()))


def _size(filters: Mapping[str, Any]) -> int:
    """How many combinations they have."""
    return prod(len(choices(each)) for each in filters.values())


def _updated(index: _Index, row: Row, changes: Mapping[str, Any] | None) -> Row:
    return list(map(changes.get, index.columns, row)) if changes else row
