"""The models of one pytest run: each is built once, and restored for every later test.

A model and its snapshot have one name: `pytest-FUNCTION-PLACE-KEY-NUMBER`. PLACE stands for the
project and the build function, and KEY for what it was built from. A run locks each name that it
uses, so runs and workers that overlap take the next number, and none removes what another has.
"""

import copy
import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, suppress
from itertools import count
from pathlib import Path

from grigri import client as api
from grigri.charms.source import read_charm
from grigri.cli.first_use import ensure_controller
from grigri.client import Client, Conflict, Invalid, NotFound, Unsupported
from grigri.client.config.targets import choose_model
from grigri.file_locks import locked
from grigri.pytest_plugin.keys import Keys, function_of, short_digest
from grigri.wire.model_snapshots import RestoreSnapshot

Build = Callable[[str], object]
StrPath = str | os.PathLike[str]

# Store charms and packages move on, and no key can tell.
MAX_AGE_SECONDS = 7 * 24 * 3600
_SETTLE_SECONDS = 1200
_NAME = re.compile(r"(?P<place>pytest-.*-[0-9a-f]{12})-(?P<key>[0-9a-f]{12})-[0-9]+")


class RestoredModels:
    def __init__(self, project: Path, controller: str | None, *, rebuild: bool) -> None:
        ensure_controller(controller, None)
        self._client = Client.for_controller(controller)
        self._project, self._rebuild = project, rebuild
        self._keys, self._locks = Keys(), ExitStack()
        self._names: dict[tuple[str, str], str] = {}  # by place and key
        self._rebuilt_places: set[str] = set()
        self._failures: dict[str, Exception] = {}  # of builds, by name

    def restore(
        self, build: Build, *, charms: Iterable[StrPath] = (), files: Iterable[StrPath] = ()
    ) -> str:
        """Returns the model's name, as `controller:model`."""
        sources = _paths(charms)
        place, key = self._place(build), self._keys.key(build, [*sources, *_paths(files)])
        if name := self._names.get((place, key)):
            if name in self._failures:
                raise self._failures[name]
            self._restore(name)
            return self._qualified(name)
        name = self._names[place, key] = self._claim(f"{place}-{key}")
        try:
            if not self._rebuild and self._is_fresh(name):
                self._restore(name)
            else:
                self._rebuilt_places.add(place)
                self._build(name, build, sources)
        except Exception as error:
            self._failures[name] = error
            raise
        return self._qualified(name)

    def close(self, *, keep: bool) -> None:
        with self._client, self._locks:
            for name in () if keep else self._names.values():
                self._destroy(name)
            for snapshot in filter(self._is_stale, api.list_snapshots(self._client)):
                with self._lock(snapshot.name) as is_free:
                    if is_free:
                        self._discard(snapshot.name)
                        self._lock_file(snapshot.name).unlink()

    def _place(self, build: Build) -> str:
        function = function_of(build)
        title = getattr(function, "__qualname__", type(function).__qualname__)
        words = "-".join(re.findall("[a-z0-9]+", title.rpartition(".")[2].lower()))[:30]
        return f"pytest-{words}-{short_digest(str(self._project), function.__module__, title)}"

    def _claim(self, stem: str) -> str:
        names = (f"{stem}-{number}" for number in count())
        return next(name for name in names if self._locks.enter_context(self._lock(name)))

    def _is_fresh(self, name: str) -> bool:
        """One whose host or image has changed underneath is built again."""
        try:
            (snapshot,) = (each for each in api.list_snapshots(self._of(name)) if each.name == name)
            plan = self._client.plan(RestoreSnapshot(name, name))
        except (ValueError, NotFound, Conflict, Unsupported):
            return False
        return not plan.warnings and not _has_expired(snapshot)

    def _is_stale(self, snapshot: api.SnapshotInfo) -> bool:
        """It has expired, or this run has built its function anew and has not asked for it."""
        parts = _NAME.fullmatch(snapshot.name)
        if parts is None or snapshot.model != self._of(snapshot.name).model:
            return False
        is_wanted = (parts["place"], parts["key"]) in self._names
        return _has_expired(snapshot) or (parts["place"] in self._rebuilt_places and not is_wanted)

    def _build(self, name: str, build: Build, charms: list[Path]) -> None:
        self._discard(name)
        model = api.add_model(self._client, name)
        build(self._qualified(name))
        _check_declared(model, charms)
        api.create_snapshot(model, name, timeout=_SETTLE_SECONDS)

    def _restore(self, name: str) -> None:
        try:
            api.restore_snapshot(self._of(name), name, timeout=_SETTLE_SECONDS)
        except (Conflict, Unsupported):  # The last test has made an offer, say, or begun a removal.
            self._destroy(name)
            api.restore_snapshot(self._of(name), name, timeout=_SETTLE_SECONDS)

    def _discard(self, name: str) -> None:
        self._destroy(name)
        with suppress(NotFound):
            api.remove_snapshot(self._of(name), name)

    def _destroy(self, name: str) -> None:
        with suppress(NotFound):
            api.destroy_model(self._of(name), force=True, no_wait=True, destroy_storage=True)

    def _of(self, name: str) -> Client:
        model = copy.copy(self._client)
        model.model = choose_model(model.files, self._qualified(name))[1]
        return model

    def _qualified(self, name: str) -> str:
        return f"{self._client.controller}:{name}"

    def _lock(self, name: str) -> AbstractContextManager[bool]:
        return locked(self._lock_file(name), create=True, wait=False)

    def _lock_file(self, name: str) -> Path:
        return Path(self._client.files.folder, "pytest", f"{name}.lock")


def _paths(given: Iterable[StrPath]) -> list[Path]:
    each = [given] if isinstance(given, str | os.PathLike) else given
    return [Path(path).absolute() for path in each]


def _has_expired(snapshot: api.SnapshotInfo) -> bool:
    return time.time() - snapshot.created > MAX_AGE_SECONDS


def _check_declared(model: Client, charms: list[Path]) -> None:
    """Otherwise later runs would go on testing a charm that has since been edited."""
    declared = {read_charm(path).name for path in charms}
    for application in model.call(api.Status())["applications"].values():
        if application["charm-origin"] == "local" and application["charm-name"] not in declared:
            raise Invalid(
                f'the build deployed the local charm "{application["charm-name"]}", '
                "whose changes the snapshot would not follow",
                cure="give its path to restored_model, in charms=[...]",
            )
