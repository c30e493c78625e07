"""Linux's system calls that a Python lacks if it was built on an old C library.

conda-forge's is such a build, and so were uv's.
"""

import ctypes
import os
from typing import IO

_MEMFD_CLOEXEC = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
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


def return_freed_memory() -> None:
    """Have glibc's allocator give back what is freed. Call it before any thread starts.

    By default each thread gets a heap of its own, which keeps twice the largest block ever freed.
    """
    if hasattr(_libc, "gnu_get_libc_version"):
        _libc.mallopt(_M_ARENA_MAX, 1)
        _libc.mallopt(_M_MMAP_THRESHOLD, 192 * 1024)
        # Less than a TLS connection's buffer of 256 KiB, most of which is never touched. Mapped
        # afresh it costs a page, but cut from the heap's used end it would keep all of them.
        _libc.mallopt(_M_TRIM_THRESHOLD, 128 * 1024)


def trim_heap() -> None:
    """Have glibc give back the free pages between the blocks that are in use, too."""
    if hasattr(_libc, "gnu_get_libc_version"):
        _libc.malloc_trim(0)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
