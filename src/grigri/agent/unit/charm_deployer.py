"""The charm deployer: downloads and verifies each charm once, and unpacks a copy for each unit."""

import contextlib
import json
import os
import shutil
import stat
import tempfile
import threading
import zipfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from grigri.agent.api.client import ApiClient
from grigri.agent.storage.devices import move_folder
from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen
from grigri.durable import write_durably
from grigri.wire.view import CharmView

_URL_FILE = ".juju-charm"
_REVISION_FILE = "revision"  # charm-helpers reads it
_UNIX_SYSTEMS = (3, 19)  # zip's numbers for Unix and macOS


@frozen
class Unpacked:
    """Which charm's files a unit has. Only `deploy` and `upgrade` change that."""

    url: str = ""
    digest: str | None = None

    @classmethod
    def read(cls, target: Path) -> "Unpacked":
        try:
            return cls(_url_of(target), target.with_suffix(".digest").read_text())
        except FileNotFoundError:
            return cls(_url_of(target))


class CharmDeployer:
    def __init__(self, folder: Path, api: ApiClient) -> None:
        self._folder = folder
        self._api = api
        self._lock = threading.Lock()
        self._in_use: list[str] = []  # the digests that are being fetched or unpacked
        folder.mkdir(parents=True, exist_ok=True)

    def deploy(self, charm: CharmView, target: Path) -> None:
        """Make `target` a private copy of the charm. It appears whole or not at all."""
        draft = self._stage(charm, target)
        _write_manifest(target, _files_in(draft))
        _write_digest(target, charm.digest)
        draft.rename(target)

    def upgrade(self, charm: CharmView, target: Path) -> None:
        """Replace the old archive's files, and keep all that the unit has made. Safe to repeat."""
        draft = self._stage(charm, target)
        old, new = read_manifest(target), _files_in(draft)
        _write_digest(target, "")  # From here on, the files are those of neither charm.
        _write_manifest(target, old | new)
        _remove_bytecode(target, old | new)
        for name in old - new:
            _remove_file(target, target / name)
        for parent, folders, files in os.walk(draft):
            kept = target / os.path.relpath(parent, draft)
            if not (folders or files or os.path.lexists(kept)):
                _make_folders(target, kept)
        # The URL goes last, as status shows it.
        for name in sorted(new, key=lambda name: name == _URL_FILE):
            _move_into_place(draft / name, target, target / name)
        _write_manifest(target, new)
        _write_digest(target, charm.digest)
        shutil.rmtree(draft)

    def is_same(self, unpacked: Unpacked, charm: CharmView) -> bool:
        """Whether those are this charm's files. After a restore, its URL may be another's."""
        if unpacked.url != charm.url:
            return False
        if unpacked.digest is None:  # An agent of 0.1.0 noted none, but kept what it had fetched.
            return self._archive(charm).exists()
        return unpacked.digest == charm.digest

    def _stage(self, charm: CharmView, target: Path) -> Path:
        draft = target.with_name(f"{target.name}.new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        self._in_use.append(charm.digest)
        try:
            unpack(self._fetch(charm), draft)
        except zipfile.BadZipFile:
            self._archive(charm).unlink()  # A power cut has damaged it, so it is fetched anew.
            raise
        finally:
            self._in_use.remove(charm.digest)
        files = {_URL_FILE: f"{charm.url}\n", _REVISION_FILE: _revision_in(charm.url)}
        for name, text in files.items():
            (draft / name).unlink(missing_ok=True)  # or a link of that name would be followed
            (draft / name).write_text(text)
        return draft

    def keep_only(self, digests: Collection[str]) -> None:
        for path in self._folder.iterdir():
            if path.name.partition(".")[0] not in (*digests, *self._in_use):
                path.unlink(missing_ok=True)

    def _archive(self, charm: CharmView) -> Path:
        return self._folder / f"{charm.digest}.charm"

    def _fetch(self, charm: CharmView) -> Path:
        archive = self._archive(charm)
        with self._lock:
            if not archive.exists():
                self._api.download_blob(charm.digest, archive)
        return archive


def _url_of(folder: Path) -> str:
    """The URL of the charm whose files are in a unit's folder; empty if there are none."""
    try:
        return (folder / _URL_FILE).read_text(errors="replace").strip()
    except OSError:
        return ""


def restore_revision(folder: Path) -> None:
    """Give the file to a charm that an earlier agent unpacked without it."""
    if (url := _url_of(folder)) and not os.path.lexists(folder / _REVISION_FILE):
        (folder / _REVISION_FILE).write_text(_revision_in(url))


def _revision_in(url: str) -> str:
    return url.rpartition("-")[2]


def _files_in(folder: Path) -> set[str]:
    return {
        os.path.relpath(path, folder)
        for parent, folders, files in os.walk(folder)
        for path in (Path(parent, name) for name in folders + files)
        if path.is_symlink() or not path.is_dir()
    }


def read_manifest(target: Path) -> set[str]:
    """The files that came with the charm, and not those that the unit has made."""
    return set(json.loads(target.with_suffix(".files").read_bytes()))


def _write_manifest(target: Path, names: set[str]) -> None:
    write_durably(target.with_suffix(".files"), json.dumps(sorted(names)).encode())


def _write_digest(target: Path, digest: str) -> None:
    write_durably(target.with_suffix(".digest"), digest.encode())


def _remove_file(top: Path, path: Path) -> None:
    """Remove a file, and the folders that this leaves empty. One behind a link is not ours."""
    if path.parent.resolve() == top.resolve() / path.parent.relative_to(top):
        with contextlib.suppress(OSError):
            path.unlink()
            os.removedirs(path.parent)


def _remove_bytecode(top: Path, names: set[str]) -> None:
    """Python would take it for that of a new source with the same size and second."""
    for folder in {(top / name).parent for name in names if name.endswith(".py")}:
        for path in list(folder.glob("__pycache__/*.pyc")):
            _remove_file(top, path)


def _make_folders(top: Path, deepest: Path) -> None:
    folder = top
    for part in deepest.relative_to(top).parts:
        if (folder := folder / part).is_symlink() or folder.is_file():
            folder.unlink()
        folder.mkdir(exist_ok=True)


def _move_into_place(source: Path, top: Path, path: Path) -> None:
    _make_folders(top, path.parent)
    if path.is_dir() and not path.is_symlink():
        # The old charm's files have gone, so what is left in it is the unit's own.
        aside = top.with_name("displaced") / path.relative_to(top)
        aside.parent.mkdir(parents=True, exist_ok=True)
        move_folder(path, Path(tempfile.mkdtemp(prefix=f"{aside.name}-", dir=aside.parent)))
    source.replace(path)


def unpack(archive: Path, folder: Path) -> None:
    """Links are made last, and never inside one another, so nothing is written through one."""
    links: dict[Path, bytes] = {}
    with zipfile.ZipFile(archive) as zipped:
        for entry in zipped.infolist():
            name = PurePosixPath(_name_of(entry))
            if name.is_absolute() or ".." in name.parts:
                raise Invalid(f"the charm's path {quoted(name)} leads out of it")
            path, mode = folder / name, entry.external_attr >> 16
            (path if entry.is_dir() else path.parent).mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(mode):
                links[path] = zipped.read(entry)
            elif not entry.is_dir():
                with zipped.open(entry) as source, path.open("wb") as file:
                    shutil.copyfileobj(source, file)
                path.chmod(0o755 if _is_executable(zipped, entry, name) else 0o644)
    for path, target in links.items():
        path.symlink_to(os.fsdecode(target))


def _name_of(entry: zipfile.ZipInfo) -> str:
    """zip does not mark its names as UTF-8, and zipfile takes an unmarked one for CP437."""
    encoding = "utf-8" if entry.flag_bits & 0x800 else "cp437"
    return os.fsdecode(entry.orig_filename.encode(encoding))


def _is_executable(zipped: zipfile.ZipFile, entry: zipfile.ZipInfo, name: PurePosixPath) -> bool:
    """Windows records no modes, so there a file's first bytes tell whether it is a program."""
    if str(name) == "dispatch" or str(name.parent) == "hooks":
        return True
    if (mode := entry.external_attr >> 16) and entry.create_system in _UNIX_SYSTEMS:
        return bool(mode & 0o111)
    if name.is_relative_to("hooks/relations"):  # A reactive charm runs every executable there.
        return False
    with zipped.open(entry) as file:
        return file.read(4).startswith((b"#!", b"\x7fELF"))
