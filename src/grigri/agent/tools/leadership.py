"""Tools for leadership. The leader's settings change at once, even if the hook then fails."""

from grigri.agent.tools.command import Call, Tool
from grigri.domain.bags import with_changes
from grigri.domain.errors import Denied, Misuse, quoted
from grigri.wire.hooks import SetLeaderSettings


def is_leader(call: Call) -> bool:
    """Print whether the unit is sure to lead its application for the next 30 seconds."""
    call.at_most(0)
    return call.context.is_leader()


def leader_get(call: Call) -> object:
    """Print the leader's settings, or one of them."""
    [key], settings = call.at_most(1), call.context.leader_settings
    if "=" in key:
        raise Misuse(f"invalid key {quoted(key)}")
    return settings if key in ("", "-") else settings.get(key)


def leader_set(call: Call) -> None:
    """Write the leader's settings."""
    context, changes = call.context, call.settings()
    if not context.is_leader():
        raise Denied("cannot write leadership settings: cannot write settings: not the leader")
    context.due = max(context.due, context.call(SetLeaderSettings(context.unit.name, changes)).due)
    context.leader_settings = with_changes(context.leader_settings, changes)


TOOLS = (
    Tool("is-leader", "", is_leader, prints=True),
    Tool("leader-get", "[<key>]", leader_get, prints=True),
    Tool("leader-set", "<key>=<value> [...]", leader_set),
)
