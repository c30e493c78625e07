"""Reading and writing records inside one transaction.

Records are chosen by keywords, as `filters` reads them, and by conditions made from
`tables.columns`. A call with such a condition costs several times as much as one without,
and is a statement for each request of a batch, which shares those made by keywords alone.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from types import CodeType, SimpleNamespace
from typing import Any, TypeVar, cast

import sqlalchemy as sa

from grigri.store import filters as sql
from grigri.store.filters import Condition, Shape
from grigri.store.journal import Key
from grigri.store.session import Session
from grigri.store.tables import TableInfo, columns, table_info

R = TypeVar("R")
T = TypeVar("T")


class Transaction:
    """The controller-wide records. `ModelTransaction` adds those of one model."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.now = session.now
        self._scope: dict[str, str] = {}

    def get(self, kind: type[R], *key: object) -> R | None:
        stored = table_info(record := cast(type, kind))
        values = (*self._scope.values(), *key) if stored.in_model else key
        if self.session.batch:
            filters = dict(zip(stored.whole_key, values, strict=True))
            rows = self.session.select_by(record, stored.fields, filters)
        else:
            query, names = sql.select_by_key(record)
            rows = self.session.select(query, dict(zip(names, values, strict=True)))
        return kind(*rows[0]) if rows else None

    def one(self, kind: type[R], *key: object) -> R:
        """A record that a foreign key guarantees."""
        record = self.get(kind, *key)
        assert record is not None, f"no {kind.__name__} {key}"
        return record

    def get_all(self, kind: type[R], keys: Collection[Key]) -> dict[Key, R]:
        """Those that exist, in the order of their keys here, for one statement in thousands."""
        names, leading = table_info(kind).key, sorted({key[0] for key in keys})
        found: dict[Key, R] = {}
        for start in range(0, len(leading), sql.MAX_PARAMETERS):
            chosen: dict[str, Any] = {names[0]: leading[start : start + sql.MAX_PARAMETERS]}
            found |= {tuple(_key_of(each).values()): each for each in self.find(kind, **chosen)}
        return {key: found[key] for key in keys if key in found}

    def find(
        self,
        kind: type[R],
        /,
        *conditions: Condition,
        order: Sequence[Any] = (),
        limit: int | None = None,
        **filters: object,
    ) -> list[R]:
        record: Any = kind
        if not (conditions or order) and limit is None:
            return [record(*row) for row in self._select(kind, table_info(kind).fields, filters)]
        shape, values = self._bind(kind, filters)
        if not conditions and limit is None and all(map(_is_column, order)):
            query = sql.select_ordered(record, shape, tuple([each.name for each in order]))
            rows = self.session.select(query, values)
        else:
            query = sql.select(record, table_info(kind).fields, shape).where(*conditions)
            rows = self.session.run_once(query.order_by(*order).limit(limit), values)
        return [record(*row) for row in rows]

    def pluck(
        self, kind: type[R], fields: Callable[[R], T], /, *conditions: Condition, **filters: object
    ) -> list[T]:
        """Read only some fields: `lambda u: u.name`, or `lambda u: (u.name, u.due)`.

        The function only names them, in a way that mypy checks. It is not run on the rows.
        """
        names, is_tuple = _named_by(kind, fields)
        if conditions:
            shape, values = self._bind(kind, filters)
            rows = self._rows(sql.select(cast(type, kind), names, shape), conditions, values)
        else:
            rows = self._select(kind, names, filters)
        found: list[Any] = list(map(tuple, rows)) if is_tuple else [row[0] for row in rows]
        return found

    def exists(self, kind: type, /, *conditions: Condition, **filters: object) -> bool:
        key = table_info(kind).key
        if not conditions and all(isinstance(filters.get(name), str | int) for name in key):
            return bool(self._select(kind, key, filters))
        shape, values = self._bind(kind, filters)
        return bool(self._rows(sql.select_first(kind, shape), conditions, values))

    def count(self, kind: type, /, *conditions: Condition, **filters: object) -> int:
        shape, values = self._bind(kind, filters)
        return int(self._rows(sql.count(kind, shape), conditions, values)[0][0])

    def insert(self, record: R) -> R:
        self.insert_all([record])
        return record

    def insert_all(self, records: Sequence[object]) -> None:
        """Insert records of one kind."""
        if records:
            kind: type = type(records[0])
            scope = self._scope if self._writing(kind).in_model else {}
            if (journal := self.session.journal) and kind in journal.kinds:
                journal.note(self._scope.get("model", ""), records, are_new=True)
            self.session.insert(kind, [vars(record) | scope for record in records])

    def update(self, record: R, /, **changes: Any) -> R:
        """Write only the named fields, and return the record with them changed."""
        self.update_where(type(record), changes, **_key_of(record))
        return replace(record, **changes)  # type: ignore[type-var]

    def update_where(
        self, kind: type, changes: Mapping[str, Any], /, *conditions: Condition, **filters: object
    ) -> None:
        self._writing(kind)
        journal = self.session.journal
        if journal and not journal.has(kind, self._scope.get("model", ""), filters):
            self._note_originals(kind, conditions, filters)
        batch = None if conditions else self.session.batch
        if batch and batch.defer_update(kind, changes, self._scoped(kind, filters)):
            return
        shape, values = self._bind(kind, filters)
        statement, values = sql.update(kind, shape), {**values, **changes}
        if not conditions:
            self.session.change(statement, values, written=tuple(changes))
        else:
            self.session.run_once(statement.where(*conditions), values)

    def put(self, record: R) -> R:
        """Insert the record, or overwrite the one that has its key."""
        if self.exists(type(record), **_key_of(record)):
            return self.update(record, **vars(record))
        return self.insert(record)

    def delete(self, record: object) -> None:
        self.delete_where(type(record), **_key_of(record))

    def delete_where(self, kind: type, /, *conditions: Condition, **filters: object) -> None:
        self._writing(kind)
        self._note_deletion(kind, conditions, filters)
        shape, values = self._bind(kind, filters)
        if not conditions:
            self.session.change(sql.delete(kind, shape), values)
        else:
            self.session.run_once(sql.delete(kind, shape).where(*conditions), values)

    def _note_originals(
        self, kind: type, conditions: Sequence[Condition], filters: Mapping[str, Any]
    ) -> list[Any]:
        if (journal := self.session.journal) is None or kind not in journal.kinds:
            return []
        records: list[Any] = self.find(kind, *conditions, **filters)
        journal.note(self._scope.get("model", ""), records)
        return records

    def _note_deletion(
        self, kind: type, conditions: Sequence[Condition], filters: Mapping[str, Any]
    ) -> None:
        if journal := self.session.journal:
            for record in self._note_originals(kind, conditions, filters):
                for other, field, named in journal.cascades_from(kind):
                    self._note_deletion(other, (), {field: getattr(record, named)})

    def _writing(self, kind: type) -> TableInfo:
        assert self.session.writable, "a write in a read-only transaction"
        return table_info(kind)

    def _bind(self, kind: type, filters: Mapping[str, object]) -> tuple[Shape, dict[str, object]]:
        return sql.bind(self._scoped(kind, filters))

    def _scoped(self, kind: type, filters: Mapping[str, object]) -> Mapping[str, object]:
        return {"model": self._scope["model"], **filters} if table_info(kind).in_model else filters

    def _select(
        self, kind: type, names: tuple[str, ...], filters: Mapping[str, object]
    ) -> list[Any]:
        return self.session.select_by(kind, names, self._scoped(kind, filters))

    def _rows(
        self, query: sa.Select[Any], conditions: Sequence[Condition], values: Mapping[str, object]
    ) -> list[Any]:
        if not conditions:
            return self.session.select(query, values)
        return self.session.run_once(query.where(*conditions), values)


# By a lambda's code, as the lambda itself is a new object at each call.
_plucked: dict[tuple[type, CodeType], tuple[tuple[str, ...], bool]] = {}


def _named_by(kind: type, fields: Callable[[Any], object]) -> tuple[tuple[str, ...], bool]:
    """The names of the fields that the function gives, and whether it gives them as a tuple."""
    if (known := _plucked.get((kind, fields.__code__))) is None:
        given = fields(SimpleNamespace(**dict(columns(kind).items())))
        chosen = given if isinstance(given, tuple) else (given,)
        if fields.__code__.co_freevars or not all(map(_is_column, chosen)):
            raise TypeError(f"pluck takes plain fields of {kind.__name__}, and nothing computed")
        known = tuple(column.name for column in chosen), chosen is given
        _plucked[kind, fields.__code__] = known
    return known


def _is_column(order: object) -> bool:
    return isinstance(order, sa.Column)


def _key_of(record: object) -> dict[str, Any]:
    return {name: getattr(record, name) for name in table_info(type(record)).key}
