"""Runs a command in a running sandbox, as its root: `exec.py CGROUP WORD...`.

It runs as a script, on the standard library alone. The command gets the caller's standard streams
and TERM, and nothing else of theirs. The exit code is the command's, or 255 if it never began.
"""

import contextlib
import ctypes
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import NoReturn

_BEFORE_FORK = ("user", "pid")
_AFTER_FORK = ("cgroup", "ipc", "mnt", "net", "time", "uts")
_NEVER_BEGAN = 255  # as with ssh
_TIMEOUT_SECONDS = 20  # for a machine that is booting
_CARRIED = "GRIGRI_EXEC_ARGUMENTS"
_FORWARDED = (signal.SIGHUP, signal.SIGTERM)
_FROM_TERMINAL = (signal.SIGINT, signal.SIGQUIT, signal.SIGTTOU)  # the command gets its own
_ENVIRONMENT = {
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "LOGNAME": "root",
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin",
    "USER": "root",
}

_libc = ctypes.CDLL(None, use_errno=True)


def open_namespaces(cgroup: Path) -> dict[str, int]:
    """Those of the machine's systemd, which may still be starting."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while _populated(cgroup) and time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for pid in (cgroup / "machine/init.scope/cgroup.procs").read_text().split():
                status = Path("/proc", pid, "status").read_text(errors="replace").splitlines()
                if any(line.startswith("NSpid:") and line.endswith("\t1") for line in status):
                    return _foreign_namespaces(Path("/proc", pid, "ns"))
        time.sleep(0.02)
    raise OSError("it is not running; run 'grigri start-machine' to start it")


def _foreign_namespaces(folder: Path) -> dict[str, int]:
    """Not every machine has a time namespace of its own, and the host's cannot be joined."""
    own = Path("/proc/self/ns")
    return {
        name: os.open(folder / name, os.O_RDONLY)
        for name in (*_BEFORE_FORK, *_AFTER_FORK)
        if (own / name).exists() and not (own / name).samefile(folder / name)
    }


def _populated(cgroup: Path) -> bool:
    try:
        return "populated 1" in (cgroup / "cgroup.events").read_text()
    except FileNotFoundError:
        return False


def _start_again_in_a_scope(arguments: list[str]) -> NoReturn:
    """Only a user's own systemd can take a process out of their login session's cgroup."""
    os.environ[_CARRIED] = json.dumps(arguments)  # systemd-run would expand `$` in words
    scope = ["systemd-run", "--user", "--scope", "--quiet", "--collect", "--"]
    os.execvp(scope[0], [*scope, sys.executable, "-I", "-S", __file__])


def join_namespaces(namespaces: dict[str, int], names: tuple[str, ...]) -> None:
    for name in names:
        if name in namespaces and _libc.setns(namespaces[name], 0):
            raise OSError(os.strerror(ctypes.get_errno()))


def _become_command(namespaces: dict[str, int], members: int, words: list[str]) -> NoReturn:
    os.write(members, b"0")
    join_namespaces(namespaces, _AFTER_FORK)
    with contextlib.suppress(PermissionError):  # a machine with one user
        os.setgroups([])
    os.setgid(0)
    os.umask(0o022)
    with contextlib.suppress(FileNotFoundError):
        os.chdir("/root")
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _FORWARDED)
    terminal = {"TERM": os.environ["TERM"]} if "TERM" in os.environ else {}
    os.execve("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *words], _ENVIRONMENT | terminal)


def _in_foreground() -> bool:
    return os.isatty(0) and _libc.tcgetpgrp(0) == os.getpgrp()


def _await(command: int, *, foreground: bool) -> int:
    for number in _FROM_TERMINAL:
        signal.signal(number, signal.SIG_IGN)
    for number in _FORWARDED:
        signal.signal(number, lambda received, _: os.kill(command, received))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _FORWARDED)
    code = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
    if foreground:  # a shell cannot give the terminal back to processes that it cannot see
        _libc.tcsetpgrp(0, os.getpgrp())
    return code if code >= 0 else 128 - code


def enter(arguments: list[str]) -> int:
    cgroup, words = Path(arguments[0]), arguments[1:]
    namespaces = open_namespaces(cgroup)
    try:
        (cgroup / "cgroup.procs").write_text("0")
    except PermissionError:
        if _CARRIED in os.environ:
            raise
        _start_again_in_a_scope(arguments)
    members = os.open(cgroup / "machine/init.scope/cgroup.procs", os.O_WRONLY)
    foreground = _in_foreground()
    with contextlib.suppress(OSError):  # as the machine's own processes did, if the host has it
        Path("/proc/self/attr/apparmor/current").write_text("changeprofile :grigri:unconfined")
    join_namespaces(namespaces, _BEFORE_FORK)
    signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)  # until they can be passed on
    if command := os.fork():
        return _await(command, foreground=foreground)
    _become_command(namespaces, members, words)


if __name__ == "__main__":
    try:
        sys.exit(enter(sys.argv[1:] or json.loads(os.environ[_CARRIED])))
    except OSError as error:
        print(f"ERROR cannot enter the machine: {error}", file=sys.stderr)
        sys.exit(_NEVER_BEGAN)
