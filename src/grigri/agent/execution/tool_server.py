"""The hook tool server (Juju's jujuc server), which only the agent's user can reach.

A call names a context, and works only while that hook runs. Each has a thread of its own, so
a caller that stalls or is killed holds up no other. The thread that accepts a call answers it,
and first makes sure that another is listening; calls that come one by one start no thread.
"""

import contextlib
import threading
import traceback
from collections.abc import Callable, Iterator
from functools import partial

from grigri.agent.execution.context import HookContext
from grigri.agent.execution.processes import kill_context, spawn
from grigri.agent.execution.tool_pipes import PipeCall, PipeListener
from grigri.agent.execution.tool_shim import JUJU_EXEC, SOCKET_CLIENT, write_shim
from grigri.agent.execution.tool_socket import SocketCall, SocketListener
from grigri.agent.layout import Layout
from grigri.agent.tools import TOOLS
from grigri.agent.tools.command import Caller, Reply, refusal
from grigri.domain.errors import GrigriError, Misuse, quoted

_SPARE_THREADS = 2  # one for the next call, and one to listen while it is answered

# Each raises EOFError or OSError if its caller has gone.
_Call = PipeCall | SocketCall


class ToolServer:
    def __init__(self, layout: Layout) -> None:
        self._contexts: dict[str, HookContext] = {}
        self._socket = SocketListener(layout.socket)
        self._pipes = PipeListener(layout.socket)
        write_shim(layout, self._pipes)

    @contextlib.contextmanager
    def serving(self, context: HookContext) -> Iterator[None]:
        self._contexts[context.id] = context
        try:
            yield
        finally:
            del self._contexts[context.id]

    def workers(self, juju_exec: Callable[[Caller], Reply]) -> list[Callable[[], None]]:
        """Each needs a thread, for ever."""
        answer = partial(self._answer, juju_exec)
        return [_Acceptor(each.accept, answer).run for each in (self._pipes, self._socket)]

    def _answer(self, juju_exec: Callable[[Caller], Reply], call: _Call) -> None:
        try:
            asked = call.invocation()
            program, *words = asked.argv
            if program.endswith(f"/{SOCKET_CLIENT}") and words:
                program, *words = words
            name, context = program.rpartition("/")[2], asked.context
            caller = Caller(words, asked.folder, call.stdin, context in self._contexts, asked.pid)
            reply = juju_exec(caller) if name == JUJU_EXEC else self._call(name, context, caller)
        except GrigriError as error:
            reply = refusal(error, code=2 if isinstance(error, Misuse) else 1)
        call.reply(reply)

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


class _Acceptor:
    """The threads that take the calls of one listener."""

    def __init__(self, accept: Callable[[], _Call], answer: Callable[[_Call], None]) -> None:
        self._accept = accept
        self._answer = answer
        self._accepting: set[int] = set()

    def run(self) -> None:
        while True:
            self._take_call()

    def _serve_as_spare(self) -> None:
        self._take_call()
        while len(self._accepting) < _SPARE_THREADS:
            self._take_call()

    def _take_call(self) -> None:
        self._accepting.add(threading.get_ident())
        try:
            call = self._accept()
        finally:
            self._accepting.remove(threading.get_ident())
        if not self._accepting:
            spawn(self._serve_as_spare)
        try:
            with contextlib.closing(call), contextlib.suppress(EOFError, OSError):
                self._answer(call)
        except Exception:  # the fault stays with this call
            traceback.print_exc()
