"""Running a build script where it can write to one folder only, which it sees as /tmp.

The rest of the host is read-only, the network is the host's, and every process that the script
starts ends with it. This guards against a script's accidents; it is no security boundary.

The module is also the sandbox's first program, which arranges the mounts from inside.
"""

import contextlib
import ctypes
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from grigri.domain.errors import GrigriError, Unsupported

INSIDE = Path("/tmp")
CHANNEL = "GRIGRI_CHANNEL"  # the variable that holds the descriptor on which a script asks

_NAMESPACES = ("--map-root-user", "--mount", "--pid", "--mount-proc", "--kill-child")
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_SHOWN_BYTES = 400


def run(script: str, work: Path, variables: Mapping[str, str], obey: Callable[[str], None]) -> None:
    """Each line that the script writes to its channel is obeyed, then answered with a line."""
    for program in ("unshare", "setpriv", "mount", "bash"):
        if not shutil.which(program):
            raise _no_sandbox(f"{program} is not installed")
    command = [
        *("unshare", *_NAMESPACES, sys.executable, "-P", "-m", __name__, str(work)),
        *("setpriv", "--bounding-set=-sys_admin"),
        # Set last: until the mounts are made, the paths in them mean the host's own /tmp.
        *("env", *(f"{name}={value}" for name, value in variables.items())),
        *("bash", "-euo", "pipefail", "-c", f'echo >&"${CHANNEL}"; {script}'),
    ]
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            env={**os.environ, CHANNEL: str(theirs.fileno())},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        theirs.close()
        try:
            started = _serve(ours, obey)
            code = process.wait()
        finally:
            process.kill()
            process.wait()
        log.seek(max(0, log.seek(0, os.SEEK_END) - _SHOWN_BYTES))
        said = " ".join(log.read().decode(errors="replace").split())
    if not started:
        raise _no_sandbox(said)
    if code:
        raise GrigriError(f"it exited {code}: {said}" if said else f"it exited {code}")


def _serve(channel: socket.socket, obey: Callable[[str], None]) -> bool:
    """Whether the script started, which it says with an empty line."""
    with channel.makefile(errors="replace") as requests:
        started = bool(requests.readline())
        with contextlib.suppress(ConnectionError):  # it ended without reading an answer
            for request in requests:
                obey(request.strip())
                channel.sendall(b"\n")
    return started


def _no_sandbox(cause: str) -> Unsupported:
    return Unsupported(
        f"this host gives it no sandbox: {cause}",
        cure="allow user namespaces (Linux 5.12 or later), or pack the charm with charmcraft",
    )


def _enter(work: str, command: list[str]) -> None:
    subprocess.run(["mount", "--no-mtab", "--bind", work, INSIDE], check=True)
    _change_mount(Path("/"), _AT_RECURSIVE, add=_READ_ONLY)
    _change_mount(INSIDE, 0, remove=_READ_ONLY)
    os.chdir(INSIDE)
    os.execvp(command[0], command)


def _change_mount(path: Path, flags: int, *, add: int = 0, remove: int = 0) -> None:
    change = struct.pack("4Q", add, remove, 0, 0)
    number, folder, size = map(ctypes.c_long, (_MOUNT_SETATTR, _AT_FDCWD, len(change)))
    if ctypes.CDLL(None, use_errno=True).syscall(number, folder, bytes(path), flags, change, size):
        sys.exit(f"mount_setattr: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    _enter(sys.argv[1], sys.argv[2:])
