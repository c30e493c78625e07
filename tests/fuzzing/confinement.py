"""Keeps what is fuzzed inside the process and its scratch folder.

Inputs name files and hosts, and fuzzing may run as root. While `confined`, Python refuses to
open a connection, look up a name, start or signal a process, or touch a file elsewhere. Only the
installed code can still be read, as it is imported on need.
"""

import contextlib
import errno
import functools
import os
import sys
from pathlib import Path

import grigri

_REFUSED = {
    *("socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg"),
    *("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"),
    *("subprocess.Popen", "os.exec", "os.fork", "os.posix_spawn", "os.system"),
    *("os.kill", "os.killpg"),
}
# Events that change files, with how many of their first arguments are paths.
_CHANGES = {"os.mkdir": 1, "os.remove": 1, "os.rmdir": 1, "os.chmod": 1, "os.rename": 2}
_CODE = (sys.prefix, sys.base_prefix, *grigri.__path__, Path(__file__).parents[1])

_folders = []


@contextlib.contextmanager
def confined(folder):
    _listen()
    _folders.append(folder)
    try:
        yield
    finally:
        _folders.pop()


@functools.cache
def _listen():
    sys.addaudithook(_judge)  # It cannot be removed, so it is idle while there is no folder.


def _judge(event, arguments):
    if _folders and not _is_allowed(event, arguments):
        raise PermissionError(errno.EACCES, "not while fuzzing")


def _is_allowed(event, arguments):
    if event == "open":
        path, _mode, flags = arguments
        writes = flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
        return _is_within(path, _folders if writes else (*_folders, *_CODE))
    paths = arguments[: _CHANGES.get(event, 0)]
    return event not in _REFUSED and all(_is_within(path, _folders) for path in paths)


def _is_within(path, folders):
    if isinstance(path, int):
        return True
    real = Path(os.path.realpath(os.fsdecode(path)))
    return any(real.is_relative_to(_real(folder)) for folder in folders)


_real = functools.cache(os.path.realpath)
