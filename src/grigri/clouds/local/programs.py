"""Running the host's programs. A failure is a refusal in the program's own words."""

import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from grigri.clouds.protocol import PassingFailure, PermanentFailure

TIMEOUT_SECONDS = 60
_SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
_AT_CWD, _EXCHANGE = -100, 2


def find_program(name: str) -> str | None:
    return shutil.which(name, path=_SYSTEM_PATH) or shutil.which(name)


def program(name: str) -> str:
    if path := find_program(name):
        return path
    package = {"ip": "iproute2"}.get(name, "util-linux")
    raise PermanentFailure(f"this host has no {name} command", cure=f"install {package}")


def run(name: str, *arguments: str, feed: str = "", timeout: int | None = TIMEOUT_SECONDS) -> str:
    """Run a program to its end, and return what it printed."""
    command = [program(name), *arguments]
    try:
        done = subprocess.run(command, input=feed, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise PassingFailure(f"{name} did not end within {timeout} s") from None
    if done.returncode:
        raise PassingFailure(f"{name} failed: {' '.join(done.stderr.split())}")
    return done.stdout


@contextlib.contextmanager
def os_errors_as_transient() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PassingFailure(str(error)) from error


def call_libc(function: str, *arguments: int | bytes) -> None:
    """Make a system call that Python has no function for."""
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def flush_filesystem(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        call_libc("syncfs", descriptor)
    finally:
        os.close(descriptor)


def exchange(one: Path, other: Path) -> None:
    """Give each the other's path, in one step."""
    call_libc("renameat2", _AT_CWD, bytes(one), _AT_CWD, bytes(other), _EXCHANGE)


def last_line(log: Path) -> str:
    try:
        return log.read_text(errors="replace").strip().rpartition("\n")[2]
    except FileNotFoundError:
        return ""


def script_command(name: str) -> list[str]:
    """The command that runs one of this package's scripts, with the least start-up."""
    return [sys.executable, "-I", "-S", str(Path(__file__).parent / name)]
