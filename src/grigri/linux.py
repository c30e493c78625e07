"""Linux's system calls that a Python lacks if it was built on an old C library.

conda-forge's is such a build, and so were uv's.
"""

import ctypes
import os
from typing import IO

_MEMFD_CLOEXEC = 1
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434  # the same on every architecture

_libc = ctypes.CDLL(None, use_errno=True)


def memory_file(content: str) -> IO[str]:
    """A private file that never reaches a disk, for a program that reads keys only from files."""
    descriptor = _checked(_libc.memfd_create(b"key", _MEMFD_CLOEXEC))
    os.fchmod(descriptor, 0o600)
    file = os.fdopen(descriptor, "w", encoding="utf-8")
    file.write(content)
    file.flush()
    return file


def path_of(file: IO[str]) -> str:
    """By which this process, or a child, opens a `memory_file`."""
    return f"/proc/{os.getpid()}/fd/{file.fileno()}"


def pidfd_open(pid: int) -> int:
    return _checked(_libc.syscall(_PIDFD_OPEN, pid, 0))


def pidfd_send_signal(pidfd: int, number: int) -> None:
    _checked(_libc.syscall(_PIDFD_SEND_SIGNAL, pidfd, number, None, 0))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
