"""Tables, declared as the frozen dataclasses that their rows are read into.

A scalar field is a column of its type, anything else is JSON that is checked against its type
when read, and `X | None` may be null. A model's tables get a `model` column that leads their
keys and indexes, and that a transaction fills in: no query can reach another model's rows.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from types import NoneType
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec
import sqlalchemy as sa

from grigri.store.sealing import EMPTY, SEALED_COLUMNS, seal, unseal

R = TypeVar("R")

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)


class _Text(sa.TypeDecorator[str]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        # PostgreSQL cannot hold NUL in text, and both databases must behave alike.
        return value and value.replace("\0", "\ufffd")


class _Json(sa.TypeDecorator[Any]):
    impl = sa.Text
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind
        self._decode = msgspec.json.Decoder(kind).decode

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else self._decode(value)


class _Sealed(sa.TypeDecorator[Any]):
    """Text or JSON, encrypted."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, kind: Any, place: str) -> None:
        super().__init__()
        self.kind, self.place = kind, place
        self._encode: Callable[[Any], bytes] = str.encode if kind is str else msgspec.json.encode
        self._decode = bytes.decode if kind is str else msgspec.json.Decoder(kind).decode

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        if value is None:
            return None
        return EMPTY if value == {} else seal(self._encode(value), self.place, dialect)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else self._decode(unseal(value, self.place, dialect))


class _SealedBytes(sa.TypeDecorator[bytes]):
    impl = sa.LargeBinary
    cache_ok = True

    def __init__(self, place: str) -> None:
        super().__init__()
        self.place = place

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], Any]:
        # In place of LargeBinary's own, which needs the driver that a prepared statement lacks.
        return lambda value: value and seal(value, self.place, dialect).encode()

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        return value and unseal(value, self.place, dialect)


_SCALARS: dict[Any, Callable[[], sa.types.TypeEngine[Any]]] = {
    str: _Text,
    int: sa.BigInteger,
    float: sa.Double,
    bool: sa.Boolean,
    bytes: sa.LargeBinary,
}


@dataclass(frozen=True)
class TableInfo:
    table: sa.Table
    fields: tuple[str, ...]
    key: tuple[str, ...]
    whole_key: tuple[str, ...]  # with `model`, if it has that column
    in_model: bool
    quiet: bool  # writing it does not raise the model's revision


_tables: dict[type, TableInfo] = {}


def table_info(record: type) -> TableInfo:
    return _tables[record]


def columns(record: type) -> sa.ColumnCollection[str, sa.Column[Any]]:
    """A record's columns, for conditions other than equality."""
    return _tables[record].table.c


def table(
    name: str,
    *,
    key: str,
    in_model: bool = True,
    restrict: Mapping[str, str] | None = None,
    cascade: Mapping[str, str] | None = None,
    indexes: Sequence[str] = (),
    partial_indexes: Mapping[str, tuple[str, str]] | None = None,
    unique: Sequence[str] = (),
    checks: Mapping[str, str] | None = None,
    quiet: bool = False,
) -> Callable[[type[R]], type[R]]:
    """Store a dataclass. Keys and indexes are field names with spaces between them.

    `restrict` and `cascade` are foreign keys, from a field to a "table.column", by what deleting
    that row does. A partial index has its fields, and the SQL that is true of the few rows in it.
    """
    scope = ["model"] if in_model else []

    def reference(field: str, target: str, on_delete: str | None) -> sa.ForeignKeyConstraint:
        other = target.partition(".")[0]
        shared = in_model and (other == name or "model" in metadata.tables[other].c)
        local, remote = (["model"], [f"{other}.model"]) if shared else ([], [])
        return sa.ForeignKeyConstraint([*local, field], [*remote, target], ondelete=on_delete)

    def partial_index(label: str, index: str, sql: str) -> sa.Index:
        # `postgresql_where` here would import that dialect, of 2 MB, for SQLite too.
        return sa.Index(f"ix_{name}_{label}", *scope, *index.split(), info={"where": sa.text(sql)})

    def declare(record: type[R]) -> type[R]:
        declared = fields(record)  # type: ignore[arg-type]
        owner = sa.ForeignKey("models.uuid", ondelete="CASCADE")
        stored = sa.Table(
            name,
            metadata,
            *(sa.Column(column, _Text, owner, nullable=False) for column in scope),
            *(_column(name, field.name, field.type) for field in declared),
            sa.PrimaryKeyConstraint(*scope, *key.split()),
            *(reference(field, to, None) for field, to in (restrict or {}).items()),
            *(reference(field, to, "CASCADE") for field, to in (cascade or {}).items()),
            *(sa.Index(None, *scope, *index.split()) for index in indexes),
            *(partial_index(label, *index) for label, index in (partial_indexes or {}).items()),
            *(sa.UniqueConstraint(*scope, *together.split()) for together in unique),
            *(sa.CheckConstraint(sql, name=label) for label, sql in (checks or {}).items()),
        )
        names = tuple(field.name for field in declared)
        own_key = tuple(key.split())
        _tables[record] = TableInfo(stored, names, own_key, (*scope, *own_key), in_model, quiet)
        return record

    return declare


def _column(table: str, name: str, kind: Any) -> sa.Column[Any]:
    choices = get_args(kind)
    nullable = NoneType in choices
    present = choices[0] if nullable and len(choices) == 2 else kind
    if name in SEALED_COLUMNS.get(table, ()):
        place = f"{table}.{name}"
        sealed = _SealedBytes(place) if present is bytes else _Sealed(present, place)
        return sa.Column(name, sealed, nullable=nullable)
    scalar = _SCALARS.get(str if _is_word(present) else present)
    return sa.Column(name, scalar() if scalar else _Json(kind), nullable=nullable)


def _is_word(kind: Any) -> bool:
    return get_origin(kind) is Literal
