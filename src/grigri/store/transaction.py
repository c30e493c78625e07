"""Reading and writing records inside one transaction.

Filters are keywords: a value means equal, None means null, and a list, tuple or set means any
of its items. Other conditions are made from `tables.columns`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, TypeVar

import sqlalchemy as sa

from grigri.store.feed import Change
from grigri.store.tables import Layout, layout

R = TypeVar("R")
Condition = sa.ColumnElement[bool]
_Shape = tuple[tuple[str, Literal["equal", "null", "any"]], ...]


@dataclass
class Session:
    """What the views of one database transaction share."""

    connection: sa.Connection
    now: float
    writable: bool
    before_commit: list[Callable[[], None]] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


class Transaction:
    """The controller-wide records. `ModelTransaction` adds those of one model."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.now = session.now
        self._scope: dict[str, str] = {}

    def get(self, kind: type[R], *key: object) -> R | None:
        filters: dict[str, Any] = dict(zip(layout(kind).key, key, strict=True))
        return next(iter(self.find(kind, **filters)), None)

    def one(self, kind: type[R], *key: object) -> R:
        """A record that a foreign key guarantees."""
        record = self.get(kind, *key)
        assert record is not None, f"no {kind.__name__} {key}"
        return record

    def find(
        self,
        kind: type[R],
        /,
        *conditions: Condition,
        order: Sequence[Any] = (),
        limit: int | None = None,
        **filters: object,
    ) -> list[R]:
        shape, values = self._bind(kind, filters)
        record: Any = kind
        query = _select(record, layout(kind).fields, shape)
        if conditions or order or limit is not None:
            query = query.where(*conditions).order_by(*order).limit(limit)
        return [record(*row) for row in self.session.connection.execute(query, values)]

    def pluck(
        self, kind: type, names: str, /, *conditions: Condition, **filters: object
    ) -> Sequence[Any]:
        """Only some fields, named with spaces between them: a value or a tuple for each row."""
        shape, values = self._bind(kind, filters)
        query = _select(kind, tuple(names.split()), shape)
        rows = self.session.connection.execute(
            query.where(*conditions) if conditions else query, values
        )
        return rows.all() if " " in names else rows.scalars().all()

    def exists(self, kind: type, /, *conditions: Condition, **filters: object) -> bool:
        shape, values = self._bind(kind, filters)
        query = _first(kind, shape).where(*conditions) if conditions else _first(kind, shape)
        return self.session.connection.execute(query, values).first() is not None

    def count(self, kind: type, /, *conditions: Condition, **filters: object) -> int:
        shape, values = self._bind(kind, filters)
        query = sa.select(sa.func.count()).select_from(layout(kind).table)
        query = query.where(*_where(kind, shape), *conditions)
        return self.session.connection.execute(query, values).scalar_one()

    def insert(self, record: R) -> R:
        self.insert_all([record])
        return record

    def insert_all(self, records: Sequence[object]) -> None:
        """Insert records of one kind."""
        if records:
            kind: type = type(records[0])
            stored = self._writing(kind)
            scope = self._scope if stored.in_model else {}
            rows = [vars(record) | scope for record in records]
            self.session.connection.execute(_insert(kind), rows)

    def update(self, record: R, /, **changes: Any) -> R:
        """Write only the named fields, and return the record with them changed."""
        self.update_where(type(record), changes, **_key_of(record))
        return replace(record, **changes)  # type: ignore[type-var]

    def update_where(
        self, kind: type, changes: Mapping[str, Any], /, *conditions: Condition, **filters: object
    ) -> None:
        self._writing(kind)
        shape, values = self._bind(kind, filters)
        statement = _update(kind, shape)
        self.session.connection.execute(
            statement.where(*conditions) if conditions else statement, {**values, **changes}
        )

    def put(self, record: R) -> R:
        """Insert the record, or overwrite the one that has its key."""
        if self.exists(type(record), **_key_of(record)):
            return self.update(record, **vars(record))
        return self.insert(record)

    def delete(self, record: object) -> None:
        self.delete_where(type(record), **_key_of(record))

    def delete_where(self, kind: type, /, *conditions: Condition, **filters: object) -> None:
        self._writing(kind)
        shape, values = self._bind(kind, filters)
        statement = _delete(kind, shape)
        self.session.connection.execute(
            statement.where(*conditions) if conditions else statement, values
        )

    def _writing(self, kind: type) -> Layout:
        assert self.session.writable, "a write in a read-only transaction"
        return layout(kind)

    def _bind(self, kind: type, filters: Mapping[str, object]) -> tuple[_Shape, dict[str, object]]:
        if layout(kind).in_model:
            filters = {"model": self._scope["model"], **filters}
        shape: list[tuple[str, Literal["equal", "null", "any"]]] = []
        values: dict[str, object] = {}
        for name, value in filters.items():
            if value is None:
                shape.append((name, "null"))
            elif isinstance(value, list | tuple | set):
                shape.append((name, "any"))
                values[f"where_{name}"] = list(value)
            else:
                shape.append((name, "equal"))
                values[f"where_{name}"] = value
        return tuple(shape), values


def _key_of(record: object) -> dict[str, Any]:
    return {name: getattr(record, name) for name in layout(type(record)).key}


def _where(kind: type, shape: _Shape) -> Iterable[Condition]:
    for name, test in shape:
        column = layout(kind).table.c[name]
        if test == "null":
            yield column.is_(None)
        elif test == "any":
            yield column.in_(sa.bindparam(f"where_{name}", expanding=True))
        else:
            yield column == sa.bindparam(f"where_{name}")


# Building a statement costs more than running it, so each shape is built once.


@cache
def _select(kind: type, names: tuple[str, ...], shape: _Shape) -> sa.Select[Any]:
    return sa.select(*(layout(kind).table.c[name] for name in names)).where(*_where(kind, shape))


@cache
def _first(kind: type, shape: _Shape) -> sa.Select[Any]:
    return _select(kind, layout(kind).key, shape).limit(1)


@cache
def _delete(kind: type, shape: _Shape) -> sa.Delete:
    return sa.delete(layout(kind).table).where(*_where(kind, shape))


@cache
def _insert(kind: type) -> sa.Insert:
    return sa.insert(layout(kind).table)


@cache
def _update(kind: type, shape: _Shape) -> sa.Update:
    return sa.update(layout(kind).table).where(*_where(kind, shape))
