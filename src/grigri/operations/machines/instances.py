"""Observed instances: recording what the provider says of an instance after its launch."""

from collections.abc import Mapping
from dataclasses import dataclass

from grigri.domain.status import clipped
from grigri.operations.history import set_machine_status
from grigri.operations.machines.launches import record_failure
from grigri.operations.scope import ModelScope
from grigri.store.records.machines import Machine

POWERED_OFF = "powered off"  # how the message of such an instance begins
# A provider's listing can lag this far behind a launch.
_LISTING_LAG = 60.0


@dataclass(frozen=True)
class ObservedInstance:
    state: str
    message: str
    addresses: tuple[str, ...]


def has_changed(machine: Machine, observed: ObservedInstance | None, now: float) -> bool:
    """`observed` is None if the instance was not in the provider's listing."""
    known = machine.instance_status
    if machine.life == "dying":
        return False
    if observed is None:
        return known.state != "provisioning error" and known.since < now - _LISTING_LAG
    if (observed.state, clipped(observed.message)) != (known.state, known.message):
        return True
    return bool(observed.addresses) and observed.addresses != machine.provider_addresses


def keep_booted(
    model: ModelScope, before: Machine, duplicates: Mapping[str, tuple[str, ...]]
) -> str | None:
    """Given the addresses of instances that share its token, returns the machine's own."""
    for machine in model.find(Machine, id=before.id, token=before.token):
        heard = {a.partition("/")[0] for nic in machine.interfaces.values() for a in nic.addresses}
        booted = [name for name, addresses in duplicates.items() if heard.intersection(addresses)]
        if booted and machine.instance_id not in booted:
            model.update(machine, instance_id=booted[0], provider_addresses=duplicates[booted[0]])
            model.wake_machine(machine.id)
            return booted[0]
        return machine.instance_id
    return None


def record_observation(
    model: ModelScope, before: Machine, observed: ObservedInstance | None
) -> None:
    for machine in model.find(Machine, id=before.id, token=before.token, life="alive"):
        if observed is None:
            cause = f"the instance {machine.instance_id} has vanished from the cloud"
            record_failure(model, machine, cause)
        elif observed.state == "provisioning error":
            record_failure(model, machine, observed.message)
        else:
            state, message = machine.status.state, machine.status.message
            # Its leases still run out by themselves, and a heartbeat undoes a stale listing.
            if machine.up and observed.state == "stopped" != machine.instance_status.state:
                state, message = "down", observed.message
            set_machine_status(
                model,
                machine,
                state,
                message,
                instance=(observed.state, observed.message),
                provider_addresses=observed.addresses or machine.provider_addresses,
            )
            model.wake_machine(machine.id)
