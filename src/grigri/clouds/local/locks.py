"""Locks on files and folders. They end with their holder, however it ends."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def locked(path: Path) -> Iterator[bool]:
    """Wait for the lock. Yields False if the path is missing, or was removed meanwhile."""
    with contextlib.ExitStack() as held:
        present = False
        with contextlib.suppress(FileNotFoundError):
            held.callback(os.close, lock := os.open(path, os.O_RDONLY))
            fcntl.flock(lock, fcntl.LOCK_EX)
            present = os.fstat(lock).st_nlink > 0
        yield present
