"""Files that are whole or absent, whenever a process dies or the host loses power."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def write_durably(path: Path, content: bytes, mode: int = 0o600) -> None:
    """After any crash the file holds its old content or its new, whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.new")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:  # A full disk: the part that fitted would only keep it so.
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
    draft.replace(path)
    _sync_folder_of(path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A private file to write bit by bit, which takes the path only if the block succeeds."""
    draft = draft_in(path.parent)
    descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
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


def _sync_folder_of(path: Path) -> None:
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
