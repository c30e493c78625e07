"""Observed instances: recording what the provider says of an instance after its launch."""

from dataclasses import dataclass, replace

from grigri.domain.status import clipped
from grigri.operations.machines.launches import record_failure
from grigri.operations.scope import ModelScope
from grigri.operations.status_history import set_machine_status
from grigri.store.records.machines import Machine

POWERED_OFF = "powered off"  # how the message of such an instance begins
_VANISHED = "has vanished from the cloud"
# A provider's listing can lag this far behind a launch.
_LISTING_LAG = 60.0


@dataclass(frozen=True)
class ObservedInstance:
    state: str
    message: str
    addresses: tuple[str, ...]
    id: str = ""  # if it may be another than the one on record


def has_vanished(machine: Machine, listed_at: float) -> bool:
    """For a machine whose instance was not in a listing that began at that time."""
    known = machine.instance_status
    is_overdue = known.state == "provisioning error" or known.since < listed_at - _LISTING_LAG
    return machine.life == "alive" and is_overdue


def restart_listing_grace(model: ModelScope, step: float) -> None:
    """After the clock has stepped on by that much, or back by any amount."""
    recent = model.now - step - _LISTING_LAG if step > 0 else model.now
    for name, status in model.pluck(Machine, lambda m: (m.id, m.instance_status)):
        if status.since > recent:
            restarted = replace(status, since=model.now)
            model.update_where(Machine, {"instance_status": restarted}, id=name)


def has_changed(machine: Machine, observed: ObservedInstance | None) -> bool:
    """`observed` is None if the instance has vanished."""
    known = machine.instance_status
    if machine.life == "dying":
        return False
    if observed is None:
        return known.state != "provisioning error"
    if observed.id not in ("", machine.instance_id):
        return True
    if (observed.state, clipped(observed.message)) != (known.state, known.message):
        return True
    return bool(observed.addresses) and observed.addresses != machine.provider_addresses


def record_observation(
    model: ModelScope, before: Machine, observed: ObservedInstance | None
) -> None:
    for machine in model.find(
        Machine, id=before.id, token=before.token, instance_id=before.instance_id, life="alive"
    ):
        if model.record.frozen or (observed is None and before.stopped_at != machine.stopped_at):
            return  # A snapshot's job has its instance, or had it during the listing.
        if observed and observed.id not in ("", machine.instance_id):
            machine = model.update(machine, instance_id=observed.id)
        if observed is None:
            record_failure(model, machine, f"the instance {machine.instance_id} {_VANISHED}")
        elif observed.state == "provisioning error":
            record_failure(model, machine, observed.message)
        elif machine.power == "off" and observed.state != "stopped":
            model.schedule("power", machine.id)  # Something else may have started it.
        elif not _is_overtaken(before, machine, observed):
            state, message = machine.status.state, machine.status.message
            # Its leases still run out by themselves, and a heartbeat undoes a stale listing.
            if machine.up and observed.state == "stopped" != machine.instance_status.state:
                state, message = "down", observed.message
            elif machine.hostname and message.endswith(_VANISHED):
                state, message = "down", "its agent has yet to be heard from again"
            set_machine_status(
                model,
                machine,
                state,
                message,
                instance=(observed.state, observed.message),
                provider_addresses=observed.addresses or machine.provider_addresses,
            )
            model.wake_machine(machine.id)


def _is_overtaken(before: Machine, machine: Machine, observed: ObservedInstance) -> bool:
    """While a machine stops or starts, the power job knows better than an earlier listing."""
    if (before.power, before.stopped_at) != (machine.power, machine.stopped_at):
        return True
    if machine.power == "booting":
        return observed.state != "running"
    return machine.power not in ("on", "off")
