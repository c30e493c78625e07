"""Child processes: running a charm's or a user's program in a session of its own.

Its children are left running when it exits. If it is stopped, or interrupted by a crash of the
agent, it is killed with everything that it started.
"""

import contextlib
import fcntl
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Protocol

from grigri.retry import polling

Sink = Callable[[bytes], None]

CONTEXT_VARIABLE = "JUJU_CONTEXT_ID"
_LONGEST_KILL = 10.0


class Child(Protocol):
    """A program that has started."""

    pid: int
    stdout: IO[bytes]
    stderr: IO[bytes]
    exit_notice: int  # a file descriptor that is readable once it has exited

    def reap(self) -> int:
        """Wait for its exit code. Call it once."""


class Subprocess:
    """A `Child` of the agent's own."""

    def __init__(self, argv: Sequence[str], folder: Path, environment: dict[str, str]) -> None:
        self._child = subprocess.Popen(
            argv,
            cwd=folder,
            env=environment,
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._child.stdout and self._child.stderr
        self.pid, self.stdout, self.stderr = self._child.pid, self._child.stdout, self._child.stderr
        try:
            self.exit_notice = os.pidfd_open(self.pid)
        except (AttributeError, OSError):  # It takes Linux 5.3, and a Python built for that.
            self.exit_notice, pipe = os.pipe()
            spawn(lambda: self._close_at_exit(pipe))

    def _close_at_exit(self, pipe: int) -> None:
        self._child.wait()
        os.close(pipe)

    def reap(self) -> int:
        os.close(self.exit_notice)
        return self._child.wait()


class Process:
    def __init__(
        self,
        argv: Sequence[str],
        folder: Path,
        environment: dict[str, str],
        start: Callable[[Sequence[str], Path, dict[str, str]], Child] = Subprocess,
    ) -> None:
        self._context = environment[CONTEXT_VARIABLE]
        self._child = start(argv, folder, environment)
        self.ended = False

    def kill(self) -> None:
        if not self.ended:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            kill_context(self._context)

    def wait(self, stdout: Sink, stderr: Sink, linger: float = 0) -> int:
        """Pass its output on until it exits, and its children's for at most `linger` seconds more.

        A negative result is the signal that ended it.
        """
        sinks = {self._child.stdout.fileno(): stdout, self._child.stderr.fileno(): stderr}
        try:
            _pump(sinks, until=self._child.exit_notice)
        except BaseException:
            self.kill()
            raise
        finally:
            code, self.ended = self._child.reap(), True
        if linger:
            _pump(sinks, deadline=time.monotonic() + linger)
        if sinks:
            spawn(lambda: self._drain(list(sinks)))
        else:
            self._drain([])
        return code

    def _drain(self, pipes: list[int]) -> None:
        """Read on for the children that are left, which a closed pipe would kill."""
        _pump({pipe: lambda _: None for pipe in pipes})
        self._child.stdout.close()
        self._child.stderr.close()


def spawn(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _pump(sinks: dict[int, Sink], until: int | None = None, deadline: float = 0) -> None:
    """A pipe that reaches its end is taken out of `sinks`."""
    poller, watched = select.poll(), {*sinks, *([] if until is None else [until])}
    for pipe in watched:
        poller.register(pipe, select.POLLIN)
    while watched:
        if deadline and time.monotonic() >= deadline:
            return
        timeout_ms = max(deadline - time.monotonic(), 0) * 1000 if deadline else None
        ready = {pipe for pipe, _ in poller.poll(timeout_ms)}
        if until in ready:
            # One more look, and a read of each whole pipe, takes all that it wrote.
            ready, watched = {pipe for pipe, _ in poller.poll(0)} & sinks.keys(), set()
        for pipe in ready:
            if chunk := os.read(pipe, fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)):
                sinks[pipe](chunk)
            else:
                poller.unregister(pipe)
                watched.discard(pipe)
                del sinks[pipe]


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exit status {code}"
    return f"signal: {(signal.strsignal(-code) or str(-code)).lower()}"


def kill_context(context: str) -> None:
    """Kill every process that was started in a context, and the process groups that they lead."""
    mark = f"{CONTEXT_VARIABLE}={context}".encode()
    for _ in polling(_LONGEST_KILL, 0.005):
        found = [pid for pid, variables in of_each_process("environ") if mark in variables]
        if not found:
            return
        for pid in found:
            with contextlib.suppress(OSError):
                (os.killpg if os.getpgid(pid) == pid else os.kill)(pid, signal.SIGKILL)


def of_each_process(name: str) -> Iterator[tuple[int, list[bytes]]]:
    """Each one's id, and its `environ` or its `cmdline`."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            yield int(process.name), (process / name).read_bytes().split(b"\0")
