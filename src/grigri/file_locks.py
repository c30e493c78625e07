"""Exclusive locks on files and folders. They end with their holder, however it ends."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def locked(path: str | Path, *, create: bool = False, wait: bool = True) -> Iterator[bool]:
    """Wait for the lock. Yields False if the path is missing, or was removed meanwhile.

    With `create`, a missing path is made as a private file. Without `wait`, it also yields False if
    another holds the lock.
    """
    if create:
        Path(path).parent.mkdir(0o700, parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        present = False
        with contextlib.suppress(FileNotFoundError, BlockingIOError):
            lock = os.open(path, os.O_RDWR | os.O_CREAT if create else os.O_RDONLY, 0o600)
            held.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            present = os.fstat(lock).st_nlink > 0
        yield present
