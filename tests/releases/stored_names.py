"""Every name that the importable grigri stores: columns, fields inside them, and fixed words.

As a program it prints them, so that it can be run on a release's own code. For 0.1.0 it was run
with that release's names for `Record`'s module and for `_tables`.
"""

import msgspec.inspect as types

import grigri.store.records  # noqa: F401
from grigri.agent.unit.journal import Record
from grigri.store import tables


def records():
    """By the name of their table."""
    return {info.table.name: record for record, info in tables._tables.items()}


def stored_names():
    roots = records() | {"journal": Record}
    return {name for root, kind in roots.items() for name in _names(root, types.type_info(kind))}


def _names(path, kind):
    match kind:
        case types.DataclassType():
            for field in kind.fields:
                yield from _names(f"{path}.{field.name}", field.type)
        case types.LiteralType():
            yield from (f"{path}={value}" for value in kind.values)
        case types.UnionType():
            for each in kind.types:
                if not isinstance(each, types.NoneType):
                    yield from _names(path, each)
        case types.CollectionType():
            yield from _names(path, kind.item_type)
        case types.DictType():
            yield from _names(path, kind.value_type)
        case _:
            yield path


if __name__ == "__main__":
    print(*sorted(stored_names()), sep="\n")
