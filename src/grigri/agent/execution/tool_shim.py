"""The hook tool client (`jujuc`), to which every tool's name links.

It is a shell script that calls the agent over pipes. Where it cannot, it hands over to the client
of the agent's socket, which is also `juju-exec`.
"""

import contextlib
import os
import shlex
import signal
from collections.abc import Iterable
from pathlib import Path

from grigri.agent.execution.processes import of_each_process
from grigri.agent.execution.tool_pipes import DASH, PipeListener
from grigri.agent.execution.tool_socket import socket_client
from grigri.agent.layout import Layout
from grigri.durable import write_durably

JUJU_EXEC = "juju-exec"
SOCKET_CLIENT = "jujuc-socket"  # Under this name, its first argument names the tool.
_SHIM = "jujuc"


def install_shim(layout: Layout, names: Iterable[str]) -> None:
    """The tools work once `write_shim` has said how to reach this agent."""
    client = layout.tools / SOCKET_CLIENT
    write_durably(client, socket_client(layout.socket).encode(), 0o755)
    for name in names:
        _link(layout.tools / name, client if name == JUJU_EXEC else layout.tools / _SHIM)
    with contextlib.suppress(OSError):  # /usr may be read-only; hooks have it on their PATH
        _link(layout.juju_exec, client)


def write_shim(layout: Layout, pipes: PipeListener) -> None:
    start = f"#!{DASH}\n{pipes.client}" if DASH.exists() else "#!/bin/sh\n"
    client = shlex.quote(str(layout.tools / SOCKET_CLIENT))
    write_durably(layout.tools / _SHIM, f'{start}exec {client} "$0" "$@"\n'.encode(), 0o755)


def kill_unanswered_tools(layout: Layout) -> None:
    """One whose call the last agent had not yet taken would wait for ever."""
    shim = os.fsencode(os.path.realpath(layout.tools / _SHIM))
    for pid, words in of_each_process("cmdline"):
        if words[0] == os.fsencode(DASH) and words[1:] and os.path.realpath(words[1]) == shim:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)


def link_unit_tools(layout: Layout, unit: str) -> None:
    _link(layout.unit_tools(unit), layout.tools)


def _link(path: Path, target: Path) -> None:
    if os.path.realpath(path) != os.path.realpath(target):
        path.unlink(missing_ok=True)
        path.symlink_to(target)
