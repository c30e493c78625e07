"""The sandbox's supervisor, its first process and its way in. It needs only the standard library.

Without arguments it makes a user namespace, says so with a line, and reads its mounts once the ids
are mapped. The first process then mounts the root and waits for the end of its input. Whether the
build closes that or is killed, every process of the sandbox ends and the supervisor deletes the
build's folder. With arguments it runs a command in there; see `_enter`.
"""

import contextlib
import ctypes
import json
import os
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path
from typing import NoReturn, TypedDict

_NEW_MOUNTS, _NEW_UTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS = (1 << n for n in (17, 26, 27, 28, 29))
_BIND, _RECURSIVE, _PRIVATE, _DETACH = 0x1000, 0x4000, 1 << 18, 2
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_DROP_CAPABILITY, _SYS_PTRACE, _SYS_ADMIN = 24, 19, 21
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")


class Mounts(TypedDict):
    """What to mount on the folder `root`. Keys are paths in it."""

    overlays: dict[str, str]  # the lower folder of each; the upper is under `upper`
    writable: dict[str, str]
    read_only: dict[str, str]
    hidden: list[str]


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")


def _mount(source: str, target: Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    texts = map(os.fsencode, (source, str(target), kind))
    _call("mount", *texts, ctypes.c_ulong(flags), options.encode())


def _make_read_only(target: Path) -> None:
    change = struct.pack("4Q", _READ_ONLY, 0, 0, 0)
    number, folder, size = map(ctypes.c_long, (_MOUNT_SETATTR, _AT_FDCWD, len(change)))
    _call("syscall", number, folder, bytes(target), _AT_RECURSIVE, change, size)


def _bind(source: str, target: Path, *, writable: bool = False) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if Path(source).is_dir():
        target.mkdir(exist_ok=True)
    elif not target.exists():
        target.touch()
    _mount(source, target, flags=_BIND | _RECURSIVE)
    if not writable:
        _make_read_only(target)


def _overlay(lower: str, path: str) -> None:
    upper, work, target = (Path(top, path) for top in ("upper", "overlay", "root"))
    for folder in (upper, work, target):
        folder.mkdir(parents=True, exist_ok=True)
    below = os.open(lower, os.O_PATH)  # its name may hold a comma or a colon
    options = f"lowerdir=/proc/self/fd/{below},upperdir={upper},workdir={work},userxattr,volatile"
    try:
        _mount("overlay", target, "overlay", options=options)
    except OSError:
        if not path:
            raise
        _bind(lower, target)  # a user namespace cannot overlay a folder that holds mounts
    os.close(below)


def _mount_root(mounts: Mounts) -> None:
    root = Path("root")
    _call("unshare", _NEW_MOUNTS | _NEW_UTS | _NEW_IPC)
    _mount("none", Path("/"), flags=_RECURSIVE | _PRIVATE)
    _bind("root", root, writable=True)
    for path, lower in mounts["overlays"].items():
        _overlay(lower, path)
    for path in mounts["hidden"]:
        if (root / path).is_dir():
            _mount("tmpfs", root / path, "tmpfs")
        else:
            _bind(os.devnull, root / path)
    for path, source in mounts["writable"].items():
        _bind(source, root / path, writable=True)
    for path, source in mounts["read_only"].items():
        _bind(source, root / path)
    _mount_system(root)
    pivot_root = os.environ["PIVOT_ROOT"]
    os.chdir(root)
    subprocess.run([pivot_root, ".", "."], check=True)
    _call("umount2", b".", _DETACH)
    os.chdir("/")


def _mount_system(root: Path) -> None:
    for name in ("proc", "dev"):
        (root / name).mkdir(exist_ok=True)
    _mount("proc", root / "proc", "proc")
    _make_read_only(root / "proc")  # the host's root could otherwise set the host's sysctls
    _mount("tmpfs", root / "dev", "tmpfs", options="mode=755")
    for name in _DEVICES:
        _bind(f"/dev/{name}", root / "dev" / name)
    (root / "dev/shm").mkdir()
    for name, target in (("fd", ""), ("stdin", "0"), ("stdout", "1"), ("stderr", "2")):
        (root / "dev" / name).symlink_to(f"/proc/self/fd/{target}")


def _first_process(mounts: Mounts) -> None:
    try:
        own = Path("/proc/self").readlink()  # as the host knows it
        _mount_root(mounts)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # orphans need no reaping
        print(own, flush=True)
        sys.stdin.read()
    except (OSError, subprocess.CalledProcessError) as error:
        print(error, flush=True)
    finally:
        os._exit(0)


def _become_command(namespaces: dict[str, int], command: list[str]) -> NoReturn:
    """Any program in the root may have been replaced, so none is trusted to give up privileges."""
    try:
        for capability in (_SYS_ADMIN, _SYS_PTRACE):  # with these, read-only mounts could be undone
            _call("prctl", _DROP_CAPABILITY, ctypes.c_ulong(capability))
        for name in ("uts", "ipc", "mnt"):
            _call("setns", namespaces[name], 0)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them
            signal.signal(number, signal.SIG_DFL)
        os.umask(0o022)
        os.execv(command[0], command)
    except OSError as error:
        os.write(2, f"cannot run {command[0]}: {error}".encode())
    finally:
        os._exit(127)


def _end_the_rest() -> None:
    if not (killer := os.fork()):
        with contextlib.suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)  # every process of the sandbox but its first
        os._exit(0)
    os.waitpid(killer, 0)


def _enter(first: str, channel: str, leftovers: str, *command: str) -> int:
    """Run a command beside the first process, and then close its channel for all who hold it."""
    names = ("user", "pid", "uts", "ipc", "mnt")
    namespaces = {name: os.open(f"/proc/{first}/ns/{name}", os.O_RDONLY) for name in names}
    for name in ("user", "pid"):
        _call("setns", namespaces[name], 0)
    if not (child := os.fork()):
        _become_command(namespaces, list(command))
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with contextlib.suppress(OSError):  # the sandbox has ended
        if leftovers == "end":
            _end_the_rest()
    socket.socket(fileno=int(channel)).shutdown(socket.SHUT_RDWR)
    return code if code >= 0 else 128 - code


def _supervise() -> None:
    folder = Path.cwd()
    try:
        _call("unshare", _NEW_USERS | _NEW_PIDS)
    except OSError as error:
        sys.exit(str(error))
    os.umask(0o022)
    print(flush=True)
    if line := sys.stdin.readline():
        if not (first := os.fork()):
            _first_process(json.loads(line))
        os.waitpid(first, 0)
    # Only from in here can the files of the sandbox's other users be removed.
    os.execvp("rm", ["rm", "-rf", "--one-file-system", "--", str(folder)])


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(_enter(*sys.argv[1:]))
    _supervise()
