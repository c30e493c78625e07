"""Every hook tool, on a real context. Its link is a stand-in that calls a simulated controller.

What the tools have written is then committed, as at the end of a hook.
"""

import contextlib
import json
from unittest import mock

from grigri.agent.execution.context import HookContext, RunningAction
from grigri.agent.execution.databags import BagCache
from grigri.agent.host import facts
from grigri.agent.layout import Layout
from grigri.agent.logs import AgentLog, HookLog
from grigri.agent.tools import TOOLS, actions
from grigri.agent.tools.command import Caller
from grigri.agent.unit.hook import Hook
from grigri.agent.unit.local_state import LocalState
from grigri.domain.errors import Invalid
from grigri.domain.flags import dashed
from grigri.domain.network import NetworkInterface
from grigri.wire.agent import Watch
from grigri.wire.codec import decode, encode
from grigri.wire.hooks import CommitHook, HookWrites
from tests.fuzzing.fleet import OWN_SECRET, Fleet
from tests.fuzzing.trial import check_line

_UNIT = "db/0"
_WORDS = {
    "action": ("level", "a.b=c", "a=b", "a.b.c=d", "stdout=x", "a.", "failed"),
    "port": ("80", "80/tcp", "1-9/udp", "icmp", "65536", "sql", "sql,ring", "-"),
    "relation": ("sql", "sql:1", "0", "1", "2", "ring:0", "-", "web/0", "db/0", "db", "k=v", "k="),
    "secret": (
        *(f"secret:{OWN_SECRET}", "own", "key=value", "key", "key#base64=dg==", "key#file=-"),
        *("#base64", "#file=", "secret://", "1", "2", "1h", "2031-01-01T00:00:00Z", "9999-12-31"),
        *("0001-01-01T00:00:00+23:59", "daily", "unit", "application", "web/0", "sql:2", "h"),
    ),
    "stat": ("active", "blocked", "k=v", "k", "k=", "-"),
    "storage": ("data", "data/0", "data=2", "data=", "location", "kind"),
}
_OTHER_WORDS = ("size", "sql", "tool", "k=v", "private-address", "DEBUG", "2", "-")
# A tool may have done its work, and then fail to write the file that -o names.
_AFTER_THE_WORK = b'cannot write "'
_FORMATS = ("json", "yaml", "smart")


@contextlib.contextmanager
def _without_the_host():
    """The hook has no processes to end, and the machine's interfaces are not this host's."""
    interfaces = {"eth0": NetworkInterface("02:00:00:00:00:01", ("10.0.0.2/16",))}
    with (
        mock.patch.object(actions, "kill_context", lambda _context: None),
        mock.patch.object(facts, "interfaces", lambda: interfaces),
    ):
        yield


class StandInApiClient:
    def __init__(self, agent):
        self._agent = agent
        self.used = False

    def call(self, request, give_up=None):
        self.used = True
        reply = self._agent.call(decode(type(request), json.loads(encode(request))))
        return decode(request.reply_type(), json.loads(encode(reply)))


class HookTools:
    def __init__(self, folder):
        self._fleet = Fleet(folder)
        self._fleet.save()
        self.close = self._fleet.close
        self._view = self._fleet.agent.call(Watch())
        self._folder = folder / "machine"

    def __call__(self, choices):
        api = StandInApiClient(self._fleet.agent)
        context = self._context(choices, api)
        try:
            replies = choices.several(lambda: self._call_a_tool(choices, context))
            if (writes := context.close()) != HookWrites():
                api.call(CommitHook(_UNIT, 1000, writes))
                self._fleet.check_still_works()
        finally:
            for written in self._folder.iterdir():
                written.unlink()
            if api.used:
                self._fleet.restore()
        if all(reply.code for reply in replies):
            raise Invalid("no tool accepted its arguments")

    def _context(self, choices, api):
        hook = choices.pick((Hook("install"), Hook("relation-changed", 2, "sql", "web"), None))
        log = HookLog(AgentLog(self._folder, encode), _UNIT)
        layout = Layout(self._folder, "0")
        context = HookContext(_UNIT, self._view, LocalState(), hook, api, BagCache(), log, layout)
        if hook is None:
            context.action = RunningAction(self._view.tasks[0])
        return context

    def _call_a_tool(self, choices, context):
        tool = TOOLS[choices.pick(sorted(TOOLS))]
        known = next((v for family, v in _WORDS.items() if family in tool.name), _OTHER_WORDS)
        words = [choices.text(known) for _ in range(choices.below(3))]
        for flag in tool.flags:
            if choices.one_in(2 if "r" in flag.names else 4):
                words.append(dashed(choices.pick(flag.names)))
                words += [choices.text(known)] if flag.takes_value else []
        if choices.one_in(3):
            words += [choices.text(("--format", "--format", "-o")), choices.text(_FORMATS)]
        # No program can be given an argument with NUL in it.
        words = [word.replace("\0", "") for word in words]

        def stdin():
            settings = json.dumps(choices.changed({"key": "value", "gone": None}, known))
            return choices.damaged(settings).encode(errors="surrogateescape")

        before = repr(context.pending)
        try:
            with _without_the_host():
                reply = tool.call(context, Caller(words, self._folder, stdin, in_hook=True))
            if reply.code:
                check_line(reply.stderr.decode().removesuffix("\n"))
                is_late = _AFTER_THE_WORK in reply.stderr
                assert is_late or repr(context.pending) == before, "a refused tool has written"
        except Exception as error:
            error.add_note(ascii([tool.name, *words]))
            raise
        return reply
