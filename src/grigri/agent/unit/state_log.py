"""An append-only log of a unit's local state: the whole as JSON, then a line of changes at a time.

The journal stores the log's length, and only so much of it counts. So a line takes effect when the
journal is replaced, and one that a crash cut short is never read.
"""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any

from grigri.domain.frozen import frozen
from grigri.domain.persistent import keys_to_compare
from grigri.durable import write_durably
from grigri.wire.codec import encode

# The path of keys to a value, and then the new value, or nothing if it was removed.
Change = list[Any]

_NAMES = ("seen-0.log", "seen-1.log")


@frozen
class StateLog:
    name: str
    length: int
    first_length: int  # of the line with the whole state

    @classmethod
    def begin(cls, folder: Path, whole: bytes, *, after: "StateLog | None") -> "StateLog":
        """The log that it follows is left whole, for as long as the journal names that."""
        name = next(name for name in _NAMES if not after or name != after.name)
        write_durably(folder / name, whole + b"\n")
        return cls(name, len(whole) + 1, len(whole) + 1)

    @property
    def is_long(self) -> bool:
        """Its changes outweigh its first line, and so have paid for writing a new log."""
        return self.length > 2 * self.first_length

    def append(self, folder: Path, changes: list[Change]) -> "StateLog":
        if not changes:
            return self
        line, path = encode(changes) + b"\n", folder / self.name
        try:
            with path.open("r+b") as file:
                file.seek(self.length)
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            error.filename = str(path)  # A full disk's error names none.
            raise
        return replace(self, length=self.length + len(line))

    def read(self, folder: Path) -> dict[str, Any]:
        path = folder / self.name
        if len(content := path.read_bytes() if path.exists() else b"") < self.length:
            raise ValueError(f"{self.name} is missing or cut short")
        first, *lines = content[: self.length].splitlines()
        state: dict[str, Any] = json.loads(first)
        for line in lines:
            apply_changes(state, json.loads(line))
        return state


def changes_between(old: object, new: object) -> list[Change]:
    return list(_changes([], old, new))


def _changes(path: list[str], old: object, new: object) -> Iterator[Change]:
    if old is new:
        return
    before, after = (vars(each) if is_dataclass(each) else each for each in (old, new))
    if not (isinstance(before, Mapping) and isinstance(after, Mapping)):
        yield from [[path, new]] if old != new else ()
        return
    for key in keys_to_compare(before, after):
        if key not in after:
            yield [[*path, str(key)]]
        elif key not in before:
            yield [[*path, str(key)], after[key]]
        else:
            yield from _changes([*path, str(key)], before[key], after[key])


def apply_changes(state: dict[str, Any], changes: list[Change]) -> dict[str, Any]:
    """To parsed JSON, in place. An earlier release may have written it without some field."""
    for (*parents, key), *value in changes:
        holder = state
        for parent in parents:
            holder = holder.setdefault(parent, {})
        if value:
            holder[key] = value[0]
        else:
            holder.pop(key, None)
    return state
