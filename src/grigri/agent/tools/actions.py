"""Tools for actions, and `juju-reboot`, which is for anything but an action."""

import re

from grigri.agent.execution.context import RunningAction
from grigri.agent.execution.processes import kill_context
from grigri.agent.tools.command import IGNORED_FORMAT, Call, Tool
from grigri.domain.errors import Conflict, Misuse, quoted
from grigri.domain.flags import switch
from grigri.domain.status import in_parts
from grigri.domain.tasks import MAX_LOG_MESSAGES, set_nested
from grigri.wire.tasks import LogTask

_KEY = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_MAX_KEY_PARTS = 64  # The controller refuses results that are nested much deeper.
_RESERVED = ("stdout", "stdout-encoding", "stderr", "stderr-encoding")
_FULL = "the task's log is full; see 'grigri debug-log --replay' for its further messages"


def action_get(call: Call) -> object:
    """Print the action's parameters, or the one that a dotted key names."""
    [key] = call.at_most(1)
    value: object = _action(call).task.parameters
    for part in key.split(".") if call.words else ():
        value = value.get(part) if isinstance(value, dict) else None
    return tuple(value) if isinstance(value, list) else value  # as YAML, and not as lines


def action_set(call: Call) -> None:
    """Add to the action's results. A dotted key makes a nested mapping."""
    pairs, action = [_result(word) for word in call.words], _action(call)
    for keys, value in pairs:
        set_nested(action.results, keys, value)


def action_fail(call: Call) -> None:
    """Mark the action as failed. It goes on running, and keeps its results."""
    [message] = call.at_most(1)
    _action(call).failure = message or "action failed without reason given, check action for errors"


def action_log(call: Call) -> None:
    """Tell the user at once how the action is getting on."""
    if not call.words:
        raise Misuse("no message specified")
    action = _action(call)
    for part in in_parts(" ".join(call.words)):
        if overflows := action.logged >= MAX_LOG_MESSAGES - 1:
            call.context.log.write("INFO", "action-log", part, keep_in_tail=False)
        if action.logged < MAX_LOG_MESSAGES:
            call.context.call(LogTask(action.task.id, action.logged, _FULL if overflows else part))
            action.logged += 1


def juju_reboot(call: Call) -> None:
    """Reboot the machine once this hook has succeeded."""
    call.at_most(0)
    if call.context.action:
        raise Conflict("juju-reboot is not supported when running an action")
    call.context.reboot = "now" if "now" in call.flags else "after"
    if "now" in call.flags:
        kill_context(call.context.id)


def _action(call: Call) -> RunningAction:
    if call.context.action is None:
        raise Conflict("not running an action")
    return call.context.action


def _result(word: str) -> tuple[list[str], str]:
    name, equals, value = word.partition("=")
    if not equals:
        raise Misuse(f"argument {quoted(word)} must be of the form key...=value")
    keys = name.split(".")
    if len(keys) > _MAX_KEY_PARTS:
        raise Misuse(f"key {quoted(name)} has more than the limit of {_MAX_KEY_PARTS} parts")
    for key in keys:
        if not re.fullmatch(_KEY, key):
            raise Misuse(
                f"key {quoted(key)} must start and end with lowercase alphanumeric, "
                "and contain only lowercase alphanumeric and hyphens"
            )
    if keys[0] in _RESERVED:
        raise Misuse(f"cannot set reserved action key {quoted(keys[0])}")
    return keys, value


_NOW = switch("now", "stop the hook here, reboot, and run the hook again")

TOOLS = (
    Tool("action-get", "[<key>[.<key>...]]", action_get, prints=True),
    Tool("action-set", "<key>=<value> [<key>=<value> ...]", action_set, (IGNORED_FORMAT,)),
    Tool("action-fail", "[<message>]", action_fail),
    Tool("action-log", "<message>", action_log),
    Tool("juju-reboot", "", juju_reboot, (_NOW,)),
)
