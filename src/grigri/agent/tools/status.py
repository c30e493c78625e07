"""Tools for the workload's status, which changes at once."""

from grigri.agent.tools.command import Call, Tool
from grigri.domain.errors import Denied, Misuse, quoted
from grigri.domain.flags import switch
from grigri.domain.status import WorkloadState
from grigri.wire.hooks import GetStatus, SetStatus, StatusReading

_SETTABLE: tuple[WorkloadState, ...] = ("maintenance", "blocked", "waiting", "active")


def status_set(call: Call) -> None:
    """Set the status of the unit or, as its leader, of the application."""
    if not call.words:
        raise Misuse("invalid args, require <status> [message]")
    word, message = call.at_most(2)
    state = next((state for state in _SETTABLE if state == word), None)
    if state is None:
        raise Misuse(f"invalid status {quoted(word)}, expected one of [{' '.join(_SETTABLE)}]")
    call.context.call(SetStatus(call.context.unit.name, state, message, _for_application(call)))


def status_get(call: Call) -> object:
    """Print the status of the unit or, as its leader, of the application."""
    call.at_most(0)
    context, application = call.context, _for_application(call)
    readings = context.call(GetStatus(context.unit.name, application))
    own = readings.pop(context.application if application else context.unit.name)
    if "include-data" not in call.flags and call.flags.get("format", "smart") == "smart":
        return own.state
    if not application:
        return _details(call, own)
    units = {name: _details(call, reading) for name, reading in readings.items()}
    return {"application-status": {**_details(call, own), "units": units}}


def _for_application(call: Call) -> bool:
    if "application" in call.flags and not call.context.is_leader():
        raise Denied("this unit is not the leader")
    return "application" in call.flags


def _details(call: Call, reading: StatusReading) -> dict[str, object]:
    if "include-data" not in call.flags:
        return {"status": reading.state}
    return {"status": reading.state, "message": reading.message, "status-data": {}}


_APPLICATION = switch("application", "the application's status; for the leader only")
_INCLUDE_DATA = switch("include-data", "print the message and data too")

TOOLS = (
    Tool("status-set", f"<{' | '.join(_SETTABLE)}> [message]", status_set, (_APPLICATION,)),
    Tool("status-get", "", status_get, (_APPLICATION, _INCLUDE_DATA), prints=True),
)
