"""Status history. Every change of status goes through here, so that it is also recorded."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from grigri.domain.errors import NotFound
from grigri.domain.log_levels import LogLevel
from grigri.domain.names import is_machine, machine_tag
from grigri.domain.status import REBOOTING, Status, StatusInfo, clipped, is_running
from grigri.operations.models.logs import write_log
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.logs import StatusEvent, StatusKind
from grigri.store.records.machines import Machine
from grigri.store.records.models import Counter
from grigri.store.tables import columns

MAX_STATUS_EVENTS = 100_000
_TRIM_EVERY = 1000


def record_status(model: ModelScope, entity: str, kind: StatusKind, status: StatusInfo) -> None:
    record_statuses(model, kind, [(entity, status)])


def record_statuses(
    model: ModelScope, kind: StatusKind, statuses: Sequence[tuple[str, StatusInfo]]
) -> None:
    if not statuses:
        return
    first = model.next_number("status-event", len(statuses))
    events = [
        StatusEvent(number, entity, kind, status.state, status.message, status.since)
        for number, (entity, status) in enumerate(statuses, first)
    ]
    model.insert_all(events)
    if (mark := events[-1].id // _TRIM_EVERY * _TRIM_EVERY) >= first:
        model.delete_where(StatusEvent, columns(StatusEvent).id < mark - MAX_STATUS_EVENTS)


def record_creation(model: ModelScope, entity: str, identity: str) -> None:
    """For what may never have a status, so that a watcher hears of it however soon it goes."""
    record_status(model, entity, "birth", Status("alive", identity, model.now))


def record_reboot(model: ModelScope, machine: Machine, units: Sequence[Unit], at: float) -> None:
    """The unit that ran `juju-reboot` has said so itself."""
    booted = Status("rebooted", f"machine {machine.id} booted again", at)
    record_status(model, machine.id, "juju-machine", booted)
    if machine.up:  # Otherwise its next heartbeat records that.
        record_status(model, machine.id, "juju-machine", replace(machine.status, since=model.now))
    others = [unit for unit in units if unit.agent.message != REBOOTING]
    record_statuses(model, "juju-unit", [(unit.name, booted) for unit in others])
    # A unit in error stays so, and reports nothing new.
    failed = [(unit.name, replace(unit.agent, since=model.now)) for unit in others if unit.failure]
    record_statuses(model, "juju-unit", failed)


def next_status(
    model: ModelScope, entity: str, kind: StatusKind, old: Status | None, state: str, message: str
) -> Status:
    """The status to store. One that says the same as the old keeps its time."""
    message = clipped(message)
    if old and (old.state, old.message) == (state, message):
        return old
    status = Status(state, message, model.now)
    record_status(model, entity, kind, status)
    return status


def error_being_retried(model: ModelScope, unit: Unit) -> str | None:
    """While a hook is retried its unit has no failure on record, so only the history tells."""
    if not is_running(unit.agent.message):
        return None
    newest_first = [columns(StatusEvent).id.desc()]
    events = model.find(
        StatusEvent, entity=unit.name, kind="juju-unit", order=newest_first, limit=2
    )
    return events[1].message if events[1:] and events[1].state == "error" else None


def set_machine_status(
    model: ModelScope,
    machine: Machine,
    state: str,
    message: str = "",
    *,
    instance: tuple[str, str] | None = None,
    **changes: Any,
) -> Machine:
    """Set the machine's status and, as a state and a message, its instance's."""
    status = next_status(model, machine.id, "juju-machine", machine.status, state, message)
    if instance:
        changes["instance_status"] = next_status(
            model, machine.id, "machine", machine.instance_status, *instance
        )
    if status != machine.status:
        _log_status(model, machine, status)
    if instance and instance[0] != machine.instance_status.state and instance[1] != message:
        said = ": ".join(dict.fromkeys(filter(None, instance)))
        write_log(model, "INFO", "provisioner", f"machine {machine.id}, instance: {said}")
    changes |= {"status": status, "up": state == "started", "failed": state == "error"}
    return model.update(machine, **changes)


def _log_status(model: ModelScope, machine: Machine, status: Status) -> None:
    """Until its agent runs, a machine's own lines are the stages of its first boot."""
    if status.message.startswith("booting: "):
        write_log(model, "INFO", "boot", status.message, entity=machine_tag(machine.id))
        return
    is_troubled = status.state == "down" or status.message.startswith(("retrying", "cannot"))
    level: LogLevel = "ERROR" if status.state == "error" else "WARNING" if is_troubled else "INFO"
    said = ": ".join(filter(None, [status.state, status.message]))
    write_log(model, level, "provisioner", f"machine {machine.id}: {said}")


def record_warning(model: ModelScope, name: str, what: str, cause: str) -> None:
    """Show why something could not be applied to a machine or, with no cause, that it has been."""
    for machine in model.find(Machine, id=name):
        warnings = {key: text for key, text in (machine.troubles | {what: cause}).items() if text}
        if warnings != machine.troubles:
            machine = model.update(machine, troubles={k: clipped(v) for k, v in warnings.items()})
            if machine.up:
                set_machine_status(model, machine, "started", machine.warning)


def check_was_known(model: ModelScope, name: str) -> None:
    """What has been removed may be asked about, but a name that never existed is wrong."""
    look_up = (
        model.machine if is_machine(name) else model.unit if "/" in name else model.application
    )
    try:
        look_up(name)
    except NotFound:
        if not model.exists(StatusEvent, entity=name) and not model.get(Counter, f"unit-{name}"):
            raise
