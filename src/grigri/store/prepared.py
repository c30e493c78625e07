"""Prepared statements: compiled once, and then run on the driver's own cursor.

SQLAlchemy's execution costs ten times what SQLite's does for a look-up by key, and nearly all of
the controller's queries are such.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from grigri.store.sealing import use_key

_PSYCOPG = "postgresql+psycopg://"
_Convert = Callable[[Any], Any]
Statement = sa.Select[Any] | sa.Insert | sa.Update | sa.Delete


@dataclass(frozen=True, eq=False)
class Prepared:
    sql: str
    parameters: tuple[tuple[str, object, _Convert | None], ...]  # each with its default
    readers: tuple[tuple[int, _Convert], ...]  # for the columns that are not as the driver has them

    def arguments(self, values: Mapping[str, object]) -> tuple[object, ...]:
        get = values.get
        return tuple(
            [
                convert(get(name, default)) if convert else get(name, default)
                for name, default, convert in self.parameters
            ]
        )

    def read(self, rows: list[Any]) -> list[Any]:
        if not (rows and self.readers):
            return rows
        if len(rows) == 1:
            row = list(rows[0])
            for index, convert in self.readers:
                row[index] = convert(row[index])
            return [row]
        columns: list[Any] = list(zip(*rows, strict=True))
        for index, convert in self.readers:
            columns[index] = map(convert, columns[index])
        return list(zip(*columns, strict=True))


@cache
def prepare(
    statement: Statement, database: str, key: bytes, written: Sequence[str] | None = None
) -> Prepared:
    """The statement must be one that is kept, as this keeps what it makes of it."""
    dialect = _dialect(database, key)
    compiled = statement.compile(dialect=dialect, column_keys=written and list(written))
    assert isinstance(compiled, SQLCompiler)
    binds = [(name, compiled.binds[name]) for name in compiled.positiontup or ()]
    results = statement.selected_columns if isinstance(statement, sa.Select) else ()
    readers = ((index, _reader(column.type, dialect)) for index, column in enumerate(results))
    return Prepared(
        compiled.string,
        tuple((name, bind.value, writer_of(bind.type, dialect)) for name, bind in binds),
        tuple((index, reader) for index, reader in readers if reader),
    )


@cache
def _dialect(database: str, key: bytes) -> sa.Dialect:
    url, style = ("sqlite://", "qmark") if database == "sqlite" else (_PSYCOPG, "format")
    dialect: Any = sa.make_url(url).get_dialect()
    made: sa.Dialect = dialect(paramstyle=style)
    use_key(made, key)
    return made


def writer_of(kind: sa.types.TypeEngine[Any], dialect: sa.Dialect) -> _Convert | None:
    if not isinstance(kind, sa.TypeDecorator):
        return None
    return kind.dialect_impl(dialect).bind_processor(dialect)


def _reader(kind: sa.types.TypeEngine[Any], dialect: sa.Dialect) -> _Convert | None:
    if not isinstance(kind, sa.TypeDecorator | sa.Boolean):
        return None
    return kind.dialect_impl(dialect).result_processor(dialect, None)
