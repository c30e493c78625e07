"""Statements that take a set of values or of rows as one parameter.

So their text does not depend on how many there are, and can be prepared. For PostgreSQL, a
statement for each row would cost several times what the row itself does.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from grigri.store.prepared import writer_of
from grigri.store.tables import table_info

ROWS = "set_of_rows"  # the parameter of `insert` and `update`


def is_among(column: sa.Column[Any], parameter: str) -> sa.ColumnElement[bool]:
    """That the column has one of the values in that parameter, a list."""
    return _Among(column, sa.bindparam(parameter, type_=_Values(column))).as_comparison(1, 2)


@cache
def insert(kind: type) -> sa.Insert | None:
    """For PostgreSQL. None if the table has bytes, which JSON cannot carry."""
    table = table_info(kind).table
    if (given := _given(table, table.c.keys())) is None:
        return None
    return sa.insert(table).from_select(table.c.keys(), sa.select(given)).inline()


@cache
def update(kind: type, changed: tuple[str, ...]) -> sa.Update | None:
    """As `insert`. Each row has its key, and those fields."""
    table, key = table_info(kind).table, table_info(kind).whole_key
    if (given := _given(table, [*key, *changed])) is None:
        return None
    same_key = (table.c[name] == given.c[name] for name in key)
    return sa.update(table).where(*same_key).values({name: given.c[name] for name in changed})


def _given(table: sa.Table, names: Sequence[str]) -> sa.TableValuedAlias | None:
    types = [getattr(table.c[name].type, "impl_instance", table.c[name].type) for name in names]
    if any(isinstance(each, sa.LargeBinary) for each in types):
        return None
    rows = sa.bindparam(ROWS, type_=_Rows(tuple(table.c[name] for name in names)))
    records = sa.func.json_to_recordset(sa.cast(rows, sa.JSON))
    return records.table_valued(*map(sa.column, names, types)).render_derived(with_types=True)


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among, "sqlite")
def _among_for_sqlite(among: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in among.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(_Among)
def _among(among: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in among.clauses)
    return f"{column} = ANY({values})"


class _Values(sa.TypeDecorator[Any]):
    impl = sa.types.NullType
    cache_ok = True

    def __init__(self, column: sa.Column[Any]) -> None:
        super().__init__()
        self.column = column

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> object:
        write = writer_of(self.column.type, dialect)
        values = list(map(write, value) if write else value)
        return msgspec.json.encode(values).decode() if dialect.name == "sqlite" else values


class _Rows(sa.TypeDecorator[Any]):
    impl = sa.Text
    cache_ok = True

    def __init__(self, columns: tuple[sa.Column[Any], ...]) -> None:
        super().__init__()
        self.columns = columns

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], str]:
        writers = [(each.name, writer_of(each.type, dialect)) for each in self.columns]

        def encode(rows: Sequence[Mapping[str, Any]]) -> str:
            stored = [
                {name: write(row[name]) if write else row[name] for name, write in writers}
                for row in rows
            ]
            return msgspec.json.encode(stored).decode()

        return encode
