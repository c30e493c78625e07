"""The hook tool server (Juju's jujuc server), on a socket that only the agent's user can reach.

A call names a context, and works only while that hook runs. Each has a thread of its own, so
a caller that stalls or is killed holds up no other. The thread that accepts a call answers it,
and first makes sure that another is listening; calls that come one by one start no thread.
"""

import contextlib
import os
import socket
import struct
import threading
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from grigri.agent.execution.context import HookContext
from grigri.agent.execution.processes import kill_context, spawn
from grigri.agent.execution.tool_shim import frame, read_frame
from grigri.agent.tools import TOOLS
from grigri.agent.tools.command import Caller, Reply, refusal
from grigri.domain.errors import GrigriError, Misuse, quoted
from grigri.wire.connection import at_socket_path

JUJU_EXEC = "juju-exec"
_CREDENTIALS = struct.Struct("iII")  # process, user and group
_SPARE_THREADS = 2  # one for the next call, and one to listen while it is answered


class ToolServer:
    def __init__(self, path: Path) -> None:
        self._contexts: dict[str, HookContext] = {}
        self._accepting: set[int] = set()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        at_socket_path(self._listener.bind, str(path))
        path.chmod(0o600)
        self._listener.listen(socket.SOMAXCONN)

    @contextlib.contextmanager
    def serving(self, context: HookContext) -> Iterator[None]:
        self._contexts[context.id] = context
        try:
            yield
        finally:
            del self._contexts[context.id]

    def run(self, juju_exec: Callable[[Caller], Reply]) -> None:
        while True:
            self._take_call(juju_exec)

    def _serve_as_spare(self, juju_exec: Callable[[Caller], Reply]) -> None:
        self._take_call(juju_exec)
        while len(self._accepting) < _SPARE_THREADS:
            self._take_call(juju_exec)

    def _take_call(self, juju_exec: Callable[[Caller], Reply]) -> None:
        self._accepting.add(threading.get_ident())
        try:
            connection, _ = self._listener.accept()
        finally:
            self._accepting.remove(threading.get_ident())
        if not self._accepting:
            spawn(partial(self._serve_as_spare, juju_exec))
        try:
            with connection, contextlib.suppress(EOFError, OSError):
                self._answer(connection, juju_exec)
        except Exception:  # the fault stays with this call
            traceback.print_exc()

    def _answer(self, connection: socket.socket, juju_exec: Callable[[Caller], Reply]) -> None:
        def stdin() -> bytes:
            connection.sendall(b"stdin\n")
            return read_frame(stream)

        with connection.makefile("rb") as stream:
            try:
                context, folder, program, *words = os.fsdecode(read_frame(stream)).split("\0")
                peer = connection.getsockopt(
                    socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size
                )
                pid, *_ = _CREDENTIALS.unpack(peer)
                caller = Caller(words, Path(folder), stdin, context in self._contexts, pid)
                name = program.rpartition("/")[2]
                reply = (
                    juju_exec(caller) if name == JUJU_EXEC else self._call(name, context, caller)
                )
            except GrigriError as error:
                reply = refusal(error, code=2 if isinstance(error, Misuse) else 1)
        connection.sendall(b"exit %d\n" % reply.code + frame(reply.stdout) + frame(reply.stderr))

    def _call(self, name: str, context_id: str, caller: Caller) -> Reply:
        if name not in TOOLS:
            return refusal(f"unknown hook tool {quoted(name)}")
        if not context_id:
            return refusal("JUJU_CONTEXT_ID not set; run hook tools in a hook or with juju-exec")
        if (context := self._contexts.get(context_id)) is None:
            return refusal(f"cannot run {name}: the hook that it belongs to has ended")
        if context.calls_until_kill > 0:
            context.count_call()
        if context.is_killed:
            kill_context(context.id)
            return refusal(f"cannot run {name}: an injected fault has killed its hook")
        try:
            return TOOLS[name].call(context, caller)
        except (EOFError, GrigriError):
            raise
        except Exception as error:  # the fault stays with this call
            traceback.print_exc()
            return refusal(f"cannot run {name}: {error!r}")
