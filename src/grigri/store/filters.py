"""Keyword filters, and the statements made from them. Each shape of filters is built once.

A value means equal, None means null, and a list, tuple or set means any of its items.
`Above(n)` means greater than that.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
import sqlalchemy as sa

from grigri.store.batching.sets import is_among
from grigri.store.tables import table_info

Condition = sa.ColumnElement[bool]
# Each field with the number of its values, or with one of these.
Shape = tuple[tuple[str, int], ...]
_NULL, _MANY, _ABOVE = -1, -2, -3
_MOST_LISTED = 8  # Each length is a statement of its own to prepare.
MAX_PARAMETERS = 5000  # in one statement
_LISTS = (list, tuple, set)


@dataclass(frozen=True)
class Above:
    value: float


def has_field(column: sa.Column[Any], name: str, value: str) -> Condition:
    """For a JSON column. Quotes are escaped inside its strings, so no other text can match."""
    member = msgspec.json.encode({name: value}).decode()[1:-1]
    return sa.cast(column, sa.Text).contains(member, autoescape=True)


def choices(value: object) -> Collection[Any]:
    """The values that a filter for equality accepts."""
    return value if isinstance(value, _LISTS) else (value,)


def bind(filters: Mapping[str, object]) -> tuple[Shape, dict[str, object]]:
    """Their shape, and their values by parameter."""
    values: dict[str, object] = {}
    shape = []
    for name, value in filters.items():
        if value is None:
            shape.append((name, _NULL))
        elif isinstance(value, Above):
            shape.append((name, _ABOVE))
            values[f"where_{name}"] = value.value
        elif not isinstance(value, _LISTS):
            shape.append((name, 1))
            values[f"where_{name}_0"] = value
        elif len(value) <= _MOST_LISTED:
            shape.append((name, len(value)))
            values |= {f"where_{name}_{number}": item for number, item in enumerate(value)}
        else:
            shape.append((name, _MANY))
            values[f"where_{name}"] = tuple(value)
    return tuple(shape), values


@cache
def select(kind: type, names: tuple[str, ...], shape: Shape) -> sa.Select[Any]:
    return sa.select(*(table_info(kind).table.c[name] for name in names)).where(
        *_where(kind, shape)
    )


@cache
def select_ordered(kind: type, shape: Shape, order: tuple[str, ...]) -> sa.Select[Any]:
    stored = table_info(kind)
    return select(kind, stored.fields, shape).order_by(*(stored.table.c[name] for name in order))


@cache
def select_by_key(kind: type) -> tuple[sa.Select[Any], tuple[str, ...]]:
    """With the names of its parameters."""
    stored = table_info(kind)
    shape, values = bind(dict.fromkeys(stored.whole_key, ""))
    return select(kind, stored.fields, shape), tuple(values)


@cache
def select_first(kind: type, shape: Shape) -> sa.Select[Any]:
    return select(kind, table_info(kind).key, shape).limit(1)


@cache
def count(kind: type, shape: Shape) -> sa.Select[Any]:
    return (
        sa.select(sa.func.count()).select_from(table_info(kind).table).where(*_where(kind, shape))
    )


@cache
def insert(kind: type) -> sa.Insert:
    # Inline, or SQLAlchemy would ask for a key back that it takes the database to have made.
    return sa.insert(table_info(kind).table).inline()


@cache
def update(kind: type, shape: Shape) -> sa.Update:
    return sa.update(table_info(kind).table).where(*_where(kind, shape))


@cache
def update_by_key(kind: type) -> sa.Update:
    return update(kind, tuple((name, 1) for name in table_info(kind).whole_key))


def with_key_parameters(
    kind: type, rows: Iterable[Mapping[str, object]]
) -> list[Mapping[str, object]]:
    """For `update_by_key`. Each row has its key among its fields."""
    key = table_info(kind).whole_key
    return [{**row, **{f"where_{name}_0": row[name] for name in key}} for row in rows]


@cache
def delete(kind: type, shape: Shape) -> sa.Delete:
    return sa.delete(table_info(kind).table).where(*_where(kind, shape))


def _where(kind: type, shape: Shape) -> Iterator[Condition]:
    for name, number in shape:
        column = table_info(kind).table.c[name]
        listed = [sa.bindparam(f"where_{name}_{n}", type_=column.type) for n in range(number)]
        if number == _NULL:
            yield column.is_(None)
        elif number == _MANY:
            yield is_among(column, f"where_{name}")
        elif number == _ABOVE:
            yield column > sa.bindparam(f"where_{name}", type_=column.type)
        elif number == 1:
            yield column == listed[0]
        else:
            yield column.in_(listed) if listed else sa.false()
