"""A folder of build results, each named by a digest of what it was made from.

An entry appears by one rename, so it is whole or absent whatever runs at the same time.
Pruning spares what was used in the last hour, which another process may still be reading.
"""

import contextlib
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

KEPT_ENTRIES = 32
_SPARED_SECONDS = 3600
_KEPT_SECONDS = 30 * 24 * 3600


def cached(entry: Path, make: Callable[[Path], None]) -> Path:
    """Return `entry`, first having `make` create it, as a file or a folder, if it is absent."""
    private_folder(entry.parent)
    with contextlib.suppress(FileNotFoundError):
        os.utime(entry)
        return entry
    publish(entry, make)
    _prune(entry.parent)
    return entry


def private_folder(folder: Path) -> Path:
    """Make the folder, or close it to other users: a charm's source may be confidential."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_mode & 0o077 and status.st_uid == os.geteuid():
        folder.chmod(0o700)
    return folder


def publish(destination: Path, make: Callable[[Path], None]) -> None:
    """Have `make` create a draft beside `destination`, then put it in place at once."""
    draft = _hidden_beside(destination)
    try:
        make(draft)
        try:
            draft.replace(destination)
        except OSError:
            # A folder cannot replace the equal one that another process has just published.
            if not (draft.is_dir() and destination.is_dir()):
                raise
    finally:
        _remove(draft)


def _prune(folder: Path) -> None:
    ages = {}
    for entry in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            ages[entry] = time.time() - entry.stat().st_mtime
    for rank, entry in enumerate(sorted(ages, key=ages.__getitem__)):
        unwanted = rank >= KEPT_ENTRIES or entry.name.startswith(".")
        if ages[entry] > (_SPARED_SECONDS if unwanted else _KEPT_SECONDS):
            # Renamed first, so that an interrupted removal leaves no half entry.
            with contextlib.suppress(FileNotFoundError):
                _remove(entry.rename(_hidden_beside(entry)))


def _hidden_beside(path: Path) -> Path:
    return path.parent / f".grigri-{os.urandom(8).hex()}"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
