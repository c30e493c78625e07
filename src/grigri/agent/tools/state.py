"""Tools for the state that a unit keeps on the controller. It commits when the hook succeeds."""

from grigri.agent.tools.command import FILE, Call, Tool
from grigri.domain.bags import with_changes
from grigri.domain.errors import NotFound, failing_to, quoted
from grigri.domain.flags import switch


def state_get(call: Call) -> object:
    """Print the unit's stored state, or one value of it."""
    [key] = call.at_most(1)
    stored, changes = call.context.stored_state(), call.context.pending.state
    if key in ("", "-"):
        return with_changes(stored, changes)
    if (value := changes.get(key, stored.get(key))) is None and "strict" in call.flags:
        raise NotFound(f"{quoted(key)} not found")
    return value or ""


def state_set(call: Call) -> None:
    """Store values for the unit."""
    changes = {key: value or "" for key, value in call.settings().items()}
    with failing_to("write the unit's state"):
        call.context.change_state(changes)


def state_delete(call: Call) -> None:
    """Remove a stored value."""
    [key] = call.at_most(1)
    if key:
        call.context.change_state({key: None})


_STRICT = switch("strict", "fail if the key does not exist")

TOOLS = (
    Tool("state-get", "[<key>]", state_get, (_STRICT,), prints=True),
    Tool("state-set", "key=value [key=value ...]", state_set, (FILE,)),
    Tool("state-delete", "<key>", state_delete),
)
