"""Power steps: each state change by which a machine stops, or starts again.

    on → draining → stopping → off → starting → booting → on

Where the cloud cannot signal a shutdown, `halting` follows `stopping`, and the agent powers its own
system off. With force, `killing` takes the place of all before `off`.

`Machine.stopped_by` is what users want, and `Machine.power` is how far that has come. A shutdown
that has begun is seen to its end, even if a start is wanted meanwhile. A leader hands over only
once its machine is off or its lease has run out. Containers stop before their host.
"""

from dataclasses import replace
from typing import Any

from grigri.domain.tasks import UNFINISHED
from grigri.operations.agents.leadership import SILENT, elect_leaders_on, expire_leases
from grigri.operations.agents.upgrades import UPGRADE_FAILED
from grigri.operations.machines.instances import POWERED_OFF, ObservedInstance
from grigri.operations.machines.launches import boot_deadline, is_free_to_release
from grigri.operations.machines.stopped import REFUSED
from grigri.operations.removal.removal import leave_dying_relations
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.snapshots.freezing import record_drained
from grigri.operations.status_history import set_machine_status
from grigri.store.records.machines import SHUTTING_DOWN, Heartbeat, Machine, PowerState
from grigri.store.records.tasks import Task
from grigri.wire.agent import ReportDrained

_DOING: dict[PowerState, str] = {
    "draining": "waiting for its hooks and tasks to end",
    "stopping": "shutting down",
    "halting": "its agent is shutting it down",
    "killing": "cutting its power",
    "starting": "powering on",
    "booting": "waiting for its agent",
}


def begin_stop(model: ModelScope, machine: Machine, by: str, *, force: bool) -> None:
    machine = model.update(machine, stopped_by=by)
    if machine.power == "off":
        return
    if not machine.is_halted:
        machine = model.update(machine, stopped_at=model.revision, boot_deadline=None)
        _fail_tasks(model, machine, "pending")
    if force or machine.power in ("halting", "killing"):
        _enter(model, machine, "killing" if force else machine.power)
    else:
        _enter(model, machine, "draining" if machine.up else "stopping")


def begin_start(model: ModelScope, machine: Machine) -> None:
    """One that seems to be up or booting is checked too, as it may have shut down unseen."""
    machine = model.update(machine, stopped_by="")
    can_call_off = machine.power == "draining" and not _has_halted_host(model, machine)
    must_finish = machine.power in SHUTTING_DOWN and not can_call_off
    _enter(model, machine, machine.power if must_finish else "starting")


@route(access="agent", writes=True)
def report_drained(model: AgentScope, request: ReportDrained) -> None:
    if model.caller.stopped_at != request.stopped_at:
        return
    if model.record.frozen:
        record_drained(model)
    elif model.caller.power == "draining":
        _enter(model, model.caller, "stopping")


def switching(model: ModelScope, name: str) -> Machine | None:
    """The machine, unless its power is of no more concern."""
    machine = model.get(Machine, name)
    if machine is None or machine.power in ("on", "booting"):
        return None
    if machine.life == "dying" and (machine.is_halted or is_free_to_release(model, machine)):
        return None
    if machine.power == "draining" and not _is_listening(model, machine):
        return _enter(model, machine, "stopping")
    return machine


def obstacle(model: ModelScope, machine: Machine) -> str:
    """What must happen before it can be switched off or on."""
    if machine.power == "stopping":
        for each in model.find(Machine, parent=machine.id, power=SHUTTING_DOWN, life="alive"):
            if not each.hosted or _is_listening(model, machine):
                return f"waiting for container {each.id}"
    if machine.parent:
        host = model.one(Machine, machine.parent)
        if machine.power == "starting" and host.power != "on":
            return f"waiting for its host, machine {host.id}"
        if machine.hosted and machine.power != "off" and not _is_listening(model, host):
            return f"waiting for the agent of its host, machine {host.id}"
    return ""


def record_progress(model: ModelScope, machine: Machine, doing: str = "", **more: Any) -> Machine:
    """Its states are Juju's, so one that is between started and stopped is pending."""
    if machine.power == "off":
        return machine
    message = f"{'stopping' if machine.is_halted else 'starting'}: {doing or _DOING[machine.power]}"
    if machine.up and machine.power == "starting":
        return set_machine_status(model, machine, "started", machine.warning, **more)
    state = "started" if machine.up and machine.power == "draining" else "pending"
    return set_machine_status(model, machine, state, message, **more)


def hand_to_agent(model: ModelScope, machine: Machine) -> None:
    """Its cloud could only cut its power."""
    if _is_listening(model, machine):
        _enter(model, machine, "halting")
    else:
        cause = "on this cloud only its agent can shut it down, and that is not heard"
        record_refusal(model, machine, f"{cause}; --force cuts its power")


def record_refusal(model: ModelScope, machine: Machine, cause: str) -> None:
    if machine.power in ("stopping", "killing") and not machine.stopped_by:
        _enter(model, machine, "starting")  # The shutdown never began, and nobody wants it now.
    else:
        record_progress(model, replace(machine, up=False), f"{REFUSED}: {cause}")


def record_instance_off(model: ModelScope, machine: Machine, seen: ObservedInstance) -> Machine:
    instance = seen.state, seen.message
    if machine.power == "draining":
        return _enter(model, machine, "stopping")
    if machine.power in SHUTTING_DOWN:
        return _record_stop(model, machine, seen)
    if machine.power == "starting" and machine.instance_status.state != "stopped":
        return record_progress(model, replace(machine, up=False), instance=instance)
    return machine


def record_instance_on(model: ModelScope, machine: Machine, seen: ObservedInstance) -> Machine:
    if machine.power == "off":  # Something else has started it.
        return _enter(model, machine, "stopping")
    if machine.power != "starting":
        return machine
    is_booting = machine.instance_status.state == "stopped" or machine.boot_deadline is not None
    machine = _with_instance(model, machine, seen)
    model.wake_machine(machine.id)
    if machine.parent:
        model.wake_machine(machine.parent)
    if machine.up:
        machine = model.update(machine, power="on", boot_deadline=None)
        machine = set_machine_status(model, machine, "started", machine.warning)
        elect_leaders_on(model, machine)
        return machine
    if not is_booting and not model.exists(Heartbeat, machine=machine.id):
        return set_machine_status(model, machine, "down", SILENT, power="on")
    return await_boot(model, machine)


def await_boot(model: ModelScope, machine: Machine) -> Machine:
    deadline = boot_deadline(model, machine)
    model.schedule("provision", machine.id, at=deadline)
    return record_progress(model, model.update(machine, power="booting", boot_deadline=deadline))


def _enter(model: ModelScope, machine: Machine, power: PowerState) -> Machine:
    model.schedule("power", machine.id)
    model.wake_machine(machine.id)
    if machine.parent:
        model.wake_machine(machine.parent)
    return record_progress(model, model.update(machine, power=power))


def _record_stop(model: ModelScope, machine: Machine, seen: ObservedInstance) -> Machine:
    machine = model.update(_with_instance(model, machine, seen), power="off")
    by_host = machine.stopped_by == machine.parent
    message = f"stopped with machine {machine.parent}" if by_host else "stopped by stop-machine"
    machine = set_machine_status(model, machine, "stopped", message)
    expire_leases(model, [machine.id])
    _fail_tasks(model, machine, *UNFINISHED)
    leave_dying_relations(model, machine)
    for each in model.find(Machine, parent=machine.id, hosted=True, power=SHUTTING_DOWN):
        _record_stop(model, each, ObservedInstance("stopped", POWERED_OFF, ()))
    model.wake_machine(machine.id)
    if machine.parent:
        model.wake_machine(machine.parent)
        if model.exists(Machine, id=machine.parent, power="stopping"):
            model.schedule("power", machine.parent)
    return machine if machine.stopped_by else _enter(model, machine, "starting")


def _with_instance(model: ModelScope, machine: Machine, seen: ObservedInstance) -> Machine:
    return set_machine_status(
        model,
        machine,
        machine.status.state,
        machine.status.message,
        instance=(seen.state, seen.message),
        provider_addresses=seen.addresses or machine.provider_addresses,
    )


def _has_halted_host(model: ModelScope, machine: Machine) -> bool:
    return machine.parent is not None and model.one(Machine, machine.parent).is_halted


def _is_listening(model: ModelScope, machine: Machine) -> bool:
    """An agent that cannot upgrade is heard, but reads no view."""
    return model.exists(Heartbeat, machine=machine.id) and UPGRADE_FAILED not in machine.troubles


def _fail_tasks(model: ModelScope, machine: Machine, *statuses: str) -> None:
    message = f"machine {machine.id} was stopped"
    ended = {"status": "failed", "message": message, "completed": model.now}
    model.update_where(Task, ended, machine=machine.id, status=statuses)
