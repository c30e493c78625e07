"""Charms on the machine: each is downloaded once, checked, and unpacked whole for each unit."""

import os
import shutil
import stat
import threading
import zipfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from grigri.agent.link import Link
from grigri.domain.errors import Invalid, quoted
from grigri.wire import paths
from grigri.wire.view import CharmView


class Archives:
    def __init__(self, folder: Path, link: Link) -> None:
        self._folder = folder
        self._link = link
        self._lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)

    def deploy(self, charm: CharmView, target: Path) -> None:
        """Make `target` a private copy of the charm. It appears whole or not at all."""
        draft = target.with_name(f"{target.name}.new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        archive = self._fetch(charm)
        try:
            unpack(archive, draft)
        except zipfile.BadZipFile:
            archive.unlink()  # A power cut has damaged it. The next attempt fetches it anew.
            raise
        (draft / ".juju-charm").unlink(missing_ok=True)
        (draft / ".juju-charm").write_text(charm.url)
        draft.rename(target)

    def keep_only(self, digests: Collection[str]) -> None:
        for path in self._folder.iterdir():
            if path.stem not in digests:
                path.unlink(missing_ok=True)

    def _fetch(self, charm: CharmView) -> Path:
        archive = self._folder / f"{charm.digest}.charm"
        with self._lock:
            if not archive.exists():
                draft = archive.with_suffix(".part")
                if self._link.download(paths.blob_path(charm.digest), draft) != charm.digest:
                    draft.unlink()
                    raise Invalid(f"the download of {charm.url} does not match its SHA-256")
                draft.rename(archive)
        return archive


def unpack(archive: Path, folder: Path) -> None:
    """Links are made last, and never inside one another, so nothing is written through one."""
    links: dict[Path, bytes] = {}
    with zipfile.ZipFile(archive) as zipped:
        for entry in zipped.infolist():
            name = PurePosixPath(entry.filename)
            if name.is_absolute() or ".." in name.parts:
                raise Invalid(f"the charm's path {quoted(name)} leads out of it")
            path, mode = folder / name, entry.external_attr >> 16
            (path if entry.is_dir() else path.parent).mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(mode):
                links[path] = zipped.read(entry)
            elif not entry.is_dir():
                with zipped.open(entry) as source, path.open("wb") as file:
                    shutil.copyfileobj(source, file)
                    runs = mode & 0o111 or name.parts[0] in ("dispatch", "hooks")
                    os.fchmod(file.fileno(), 0o755 if runs else 0o644)
    for path, target in links.items():
        path.symlink_to(os.fsdecode(target))
