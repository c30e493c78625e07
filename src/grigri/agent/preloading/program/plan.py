"""The preload plan: what to import, and the files that must stay as they were for that to hold."""

# ruff: noqa: PTH105, PTH116, PTH118, PTH120, PTH123, PTH208
from __future__ import annotations

import marshal
import os
import stat
import sys

FOLDER = os.path.dirname(__file__)
_FILE = os.path.join(FOLDER, f"plan.{sys.implementation.cache_tag}")


class Plan:
    def __init__(self) -> None:
        self.imports: list[str] = []  # in the charm's order
        self.path: list[str] = []  # the `sys.path` that they were found on
        self.excluded: set[str] = set()  # the modules that each hook must import for itself
        self.reasons: dict[str, str] = {}  # for the packages that caused that
        self.stamps: dict[str, object] = {}

    @classmethod
    def load(cls) -> Plan | None:
        """None if there is none, or it is out of date."""
        plan = cls()
        try:
            with open(_FILE, "rb") as file:
                vars(plan).update(marshal.loads(file.read()))
        except (OSError, EOFError, ValueError):
            return None
        return plan if plan.is_current() else None

    def save(self) -> None:
        with open(draft := f"{_FILE}.{os.getpid()}", "wb") as file:
            marshal.dump(vars(self), file)
        os.replace(draft, _FILE)

    def depend_on(self, path: str) -> None:
        if path not in self.stamps:
            self.stamps[path] = _stamp(path)

    def is_current(self) -> bool:
        return all(_stamp(path) == stamp for path, stamp in self.stamps.items())

    def drop(self, name: str, reason: str) -> None:
        """Leave the module's whole package to each hook."""
        package = package_of(name)
        self.imports = [each for each in self.imports if package_of(each) != package]
        self.excluded.add(package)
        self.reasons.setdefault(package, reason)


def package_of(module: str) -> str:
    return module.partition(".")[0]


def _stamp(path: str) -> object:
    try:
        found = os.stat(path)
        if stat.S_ISDIR(found.st_mode):
            return set(os.listdir(path)) - {"__pycache__"}
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns
