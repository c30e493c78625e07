"""The files that -o and its like name. What a model holds is no other user's to read."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from grigri.durable import replacing


@contextmanager
def writing(name: str, *, has_secrets: bool = False) -> Iterator[BinaryIO]:
    """A new file is private. One that exists keeps its mode, unless it is to hold secrets.

    If the block fails, the file is as it was, where that can be had: see `_is_replaceable`.
    """
    try:
        old = os.stat(name) if os.path.exists(name) else None
        is_file = old is None or stat.S_ISREG(old.st_mode)
        with replacing(Path(name).resolve()) if _is_replaceable(name, old) else _open(name) as file:
            if old and is_file and old.st_uid == os.geteuid():
                os.fchmod(file.fileno(), old.st_mode & (0o700 if has_secrets else 0o777))
            yield file
    except OSError as error:
        error.filename = name  # not the draft's, and a full disk's error names none
        raise


def _is_replaceable(name: str, old: os.stat_result | None) -> bool:
    """Not a stream such as /dev/stdout, nor a file that would lose its owner or other names."""
    if old is None:
        return True
    path = os.path.realpath(name)
    return (
        stat.S_ISREG(old.st_mode)
        and not os.path.abspath(name).startswith(("/dev/std", "/dev/fd/", "/proc/"))
        and (old.st_nlink, old.st_uid, old.st_gid) == (1, os.geteuid(), os.getegid())
        and old.st_dev == os.stat(os.path.dirname(path)).st_dev
        and all(os.access(each, os.W_OK) for each in (path, os.path.dirname(path)))
    )


def _open(name: str) -> BinaryIO:
    return open(name, "wb")
