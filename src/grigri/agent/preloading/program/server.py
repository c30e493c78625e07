"""The fork server's loop. It keeps one fork ready for the next hook, and dies with the agent.

Its stdout is a packet socket. The agent sends a hook's own variables, with the hook's stdout and
stderr attached. The fork answers `started PID`, and the server then `ended CODE`. Any other packet
is for the log. None of the charm's code runs before `started`.
"""

# ruff: noqa: PTH123
from __future__ import annotations

import fcntl
import os
import socket
import sys
from array import array

from .imports import Unfit, preload
from .pages import copy_pages
from .plan import Plan
from .watcher import Watcher

# It is long, to make room for a hook's variables in the block that /proc/PID/environ shows.
_PADDING = "GRIGRI_PADDING"
_MAX_REQUEST_BYTES = 1 << 16
_ENVIRONMENT_FIELDS = slice(47, 49)  # of /proc/PID/stat after the name: its start and its end


def serve() -> None:
    """Returns only in a hook's process."""
    agent = socket.socket(fileno=os.dup(1))
    _die_with_agent()
    _restore_environment()
    block = _environment_block()
    server, plan = os.getpid(), Plan.load()
    warnings = _prepare(plan, agent) if plan else b""
    while pid := os.fork():
        # A fork that fails may not have taken its request, which no other must find later.
        # And a hook without a plan has made one, for a new server to carry out.
        if _report_end(pid, agent) or plan is None:
            os._exit(0)
    copy_pages(until_readable=agent.fileno())
    variables, streams = _receive(agent)
    if os.getppid() != server or (plan and not plan.is_current()):
        os._exit(1)
    _become_hook(variables, streams, block)
    agent.send(b"started %d" % os.getpid())
    agent.close()
    os.write(2, warnings)
    if plan is None:
        sys.setprofile(Watcher().await_script)


def _die_with_agent() -> None:
    """Stdin is a pipe that the agent never writes to. When it closes, SIGIO ends this process."""
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)


def _restore_environment() -> None:
    del os.environ[_PADDING]
    os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"].partition(":")[2]
    os.environb.update(os.environb)  # Now the C library has copies, and the block is free.


def _environment_block() -> range:
    with open("/proc/self/stat", "rb") as file:
        return range(*map(int, file.read().rpartition(b")")[2].split()[_ENVIRONMENT_FIELDS]))


def _receive(agent: socket.socket) -> tuple[bytes, array[int]]:
    streams = array("i")
    variables, attached, _, _ = agent.recvmsg(_MAX_REQUEST_BYTES, socket.CMSG_SPACE(8))
    if not variables:
        os._exit(1)
    streams.frombytes(attached[0][2])
    return variables, streams


def _prepare(plan: Plan, agent: socket.socket) -> bytes:
    try:
        warnings = preload(plan)
    except Unfit:
        os._exit(0)
    for package, reason in plan.reasons.items():
        agent.send(os.fsencode(f"each hook imports {package} for itself, as that {reason}"))
    return warnings


def _report_end(pid: int, agent: socket.socket) -> int:
    _, status = os.waitpid(pid, 0)
    code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
    agent.send(b"ended %d" % code)
    return code


def _become_hook(variables: bytes, streams: array[int], block: range) -> None:
    os.setsid()
    for variable in variables.split(b"\0"):
        name, _, value = variable.partition(b"=")
        os.environb[name] = value
    # The agent finds the processes of an interrupted hook by what /proc shows.
    shown = b"".join(b"%s=%s\0" % each for each in os.environb.items())
    if len(shown) > len(block):
        os._exit(1)
    with open("/proc/self/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), shown.ljust(len(block), b"\0"), block.start)
    for number, stream in enumerate([os.open(os.devnull, os.O_RDWR), *streams]):
        os.dup2(stream, number)
        os.close(stream)
