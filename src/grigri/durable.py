"""Atomic writes: a file is whole or absent, whenever a process dies or the host loses power."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DRAFTS = ".grigri-*.part"


def write_durably(path: Path, content: bytes, mode: int = 0o600) -> None:
    """An atomic write, for a file that has one writer at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, mode, draft=path.with_name(f"{path.name}.new")) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, mode: int = 0o600, *, draft: Path | None = None) -> Iterator[BinaryIO]:
    """A file to write bit by bit, which takes the path only if the block succeeds.

    Any number of writers may race. A sole writer can name its `draft`, so that one which a crash
    left behind is used again.
    """
    flags = os.O_RDWR | os.O_CREAT | (os.O_TRUNC if draft else os.O_EXCL)
    draft = draft or draft_in(path.parent)
    try:
        with os.fdopen(os.open(draft, flags, mode), "w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError) and error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)  # A full disk's error names none.
        raise
    _sync_folder_of(path)


def rename_to_free(file: Path, names: Iterable[str]) -> Path:
    """Give it the first of these names that nothing in its folder has."""
    for name in names:
        path = file.with_name(name)
        try:
            path.touch(0o600, exist_ok=False)
        except FileExistsError:
            continue
        file.replace(path)
        _sync_folder_of(path)
        return path
    raise FileExistsError(file)


def draft_in(folder: Path) -> Path:
    return folder / f".grigri-{os.urandom(6).hex()}.part"


def is_draft(path: Path) -> bool:
    return path.match(_DRAFTS)


def delete_drafts(folder: Path) -> None:
    """Those that killed writers left, in a folder that has no writer now."""
    for draft in folder.glob(_DRAFTS):
        draft.unlink(missing_ok=True)


def _sync_folder_of(path: Path) -> None:
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
