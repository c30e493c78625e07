"""Persistent maps: immutable, and changed or searched at a cost that their size hardly adds to.

A map is a trie by its keys' numbers: a relation's id, or the number in a unit's name. A changed
map shares all but one path with the old one, and a search skips the branches in which it found
nothing before. The functions take any mapping, and convert one that is not persistent.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, groupby
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")
W = TypeVar("W")

_SHIFTS = (12, 8, 4)  # A branch is chosen by a number without so many of its last bits.
_REMOVED = object()
_serials = count()


class _Node:
    __slots__ = ("entries", "searched", "serial", "size")

    def __init__(self, entries: dict[Any, Any], size: int) -> None:
        self.entries = entries  # in order: its branches, or in a leaf values by (number, key)
        self.size = size
        self.serial = next(_serials)
        # By test, the node beside which it held for nothing here. A reference would keep it alive.
        self.searched: dict[object, int] = {}


_EMPTY = _Node({}, 0)


class PersistentMap(Mapping[K, V]):
    """In the order of its keys' numbers."""

    __slots__ = ("root",)

    def __init__(self, root: _Node = _EMPTY) -> None:
        self.root = root

    def __getitem__(self, key: K) -> V:
        node, number = self.root, _number(key)
        for shift in _SHIFTS:
            node = node.entries.get(number >> shift, _EMPTY)
        value: V = node.entries[number, key]
        return value

    def __iter__(self) -> Iterator[K]:
        return _differing(self.root, _EMPTY, len(_SHIFTS))

    def __len__(self) -> int:
        return self.root.size

    def __or__(self, changes: Mapping[K, V]) -> "PersistentMap[K, V]":
        return updated(self, changes)

    def __repr__(self) -> str:
        return repr(self.to_dict())

    def to_dict(self) -> dict[K, V]:
        nodes = [self.root]
        for _ in _SHIFTS:
            nodes = [branch for node in nodes for branch in node.entries.values()]
        return {key: value for leaf in nodes for (_, key), value in leaf.entries.items()}


def persistent(mapping: Mapping[K, V]) -> PersistentMap[K, V]:
    return mapping if type(mapping) is PersistentMap else updated(PersistentMap(), mapping)


def updated(
    mapping: Mapping[K, V], changes: Mapping[K, V], removed: Iterable[K] = ()
) -> PersistentMap[K, V]:
    values = {**changes, **dict.fromkeys(removed, _REMOVED)}
    edits = sorted(((_number(key), key), value) for key, value in values.items())
    return PersistentMap(_edited(persistent(mapping).root, edits, _SHIFTS))


def without(mapping: Mapping[K, V], key: K) -> PersistentMap[K, V]:
    return updated(mapping, {}, [key])


def search(
    mapping: Mapping[K, V], test: Callable[[V, W | None], bool], beside: Mapping[K, W] | None = None
) -> Iterator[tuple[K, V]]:
    """In order, the items for which the test holds. It also gets the key's value in `beside`.

    The test must be pure, and the same object each time: its results are remembered.
    """
    other = persistent(beside).root if beside else _EMPTY
    return _search(persistent(mapping).root, other, test, len(_SHIFTS))


def keys_to_compare(old: Mapping[K, V], new: Mapping[K, V]) -> Iterable[K]:
    """Each key of either, but for those in branches that the two share."""
    if type(old) is PersistentMap and type(new) is PersistentMap:
        return _differing(old.root, new.root, len(_SHIFTS))
    return {**old, **new}


def _number(key: object) -> int:
    if isinstance(key, int):
        return key
    digits = str(key).rpartition("/")[2][:18]
    return int(digits) if digits.isdecimal() else 0


def _edited(node: _Node, edits: Iterable[tuple[Any, object]], shifts: tuple[int, ...]) -> _Node:
    entries, size = node.entries.copy(), node.size
    if shifts:
        for prefix, some in groupby(edits, lambda edit: edit[0][0] >> shifts[0]):
            old = entries.get(prefix, _EMPTY)
            entries[prefix] = new = _edited(old, some, shifts[1:])
            size += new.size - old.size
            if not new.size:
                del entries[prefix]
    else:
        for place, value in edits:
            entries[place] = value
            if value is _REMOVED:
                del entries[place]
        size = len(entries)
    is_in_order = entries.keys() <= node.entries.keys()
    return _Node(entries if is_in_order else dict(sorted(entries.items())), size)


def _search(
    node: _Node, other: _Node, test: Callable[[Any, Any], bool], depth: int
) -> Iterator[tuple[Any, Any]]:
    if node.searched.get(test) == other.serial:
        return
    has_found = False
    for place, entry in node.entries.items():
        if not depth:
            if test(entry, other.entries.get(place)):
                has_found = True
                yield place[1], entry
        elif entry.searched.get(test) != (twin := other.entries.get(place, _EMPTY)).serial:
            for item in _search(entry, twin, test, depth - 1):
                has_found = True
                yield item
    if not has_found:
        node.searched[test] = other.serial


def _differing(old: _Node, new: _Node, depth: int) -> Iterator[Any]:
    for place in old.entries | new.entries:
        before, after = old.entries.get(place, _EMPTY), new.entries.get(place, _EMPTY)
        if before is not after:
            yield from _differing(before, after, depth - 1) if depth else [place[1]]
