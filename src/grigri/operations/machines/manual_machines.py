"""Manual provisioning as Juju's clients do it: they add a machine, and run its script themselves.

The controller has no login on such a host. Its launch token comes from the client's nonce, so only
the client that added the machine can have its script.
"""

import hmac
import re
import uuid

from grigri.domain.bases import parse_base
from grigri.domain.constraints import ARCHITECTURES, Constraints
from grigri.domain.errors import Conflict, Denied, Invalid, failing_to, quoted
from grigri.domain.placement import NewMachine
from grigri.operations.machines import manual_hosts
from grigri.operations.machines.launches import record_instance
from grigri.operations.machines.machines import place
from grigri.operations.models.models import require_alive
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.machines import Machine
from grigri.wire.manual_hosts import (
    CLIENTS_LAUNCH,
    INSTANCE_PREFIX,
    LAUNCHED,
    AddManualMachine,
    HostFacts,
)

_ADDRESS = re.compile(r"[0-9A-Za-z:][-.:\w]{0,252}", re.ASCII)


@route(access="write", writes=True)
def add_manual_machine(model: ModelScope, request: AddManualMachine) -> str:
    with failing_to("add a machine"):
        require_alive(model)
        if not _ADDRESS.fullmatch(address := request.address):
            raise Invalid(f"{quoted(address)} is not a host name or an IP address")
        if not request.nonce:
            raise Invalid("a manual machine needs a nonce")
        if (arch := request.hardware.get("arch", "")) not in ARCHITECTURES:
            cure = f"use a host of {', '.join(ARCHITECTURES)}"
            raise Invalid(f"{quoted(arch)} is not a known architecture", cure=cure)
        base = parse_base(request.base)
        facts = HostFacts("ubuntu", address, 22, (), str(base), base.python, request.hardware)
        directive = manual_hosts.bind_keyless(model, facts)
        machine = place(model, NewMachine(directive), base, Constraints())
    token = _token(model, machine, request.nonce)
    manual_hosts.set_credential(model, machine, {CLIENTS_LAUNCH: token})
    machine = model.update(machine, token=token)
    status = "running", LAUNCHED
    record_instance(model, machine, INSTANCE_PREFIX + address, [address], request.hardware, status)
    return machine.id


def machine_to_set_up(model: ModelScope, name: str, nonce: str) -> Machine:
    machine = model.machine(name)
    if not hmac.compare_digest(machine.token or "", _token(model, machine, nonce)):
        raise Denied(f"machine {machine.id} was not added with that nonce")
    if machine.hostname:
        raise Conflict(f"machine {machine.id} has been set up already")
    return machine


def _token(model: ModelScope, machine: Machine, nonce: str) -> str:
    return str(uuid.uuid5(uuid.UUID(model.record.uuid), f"{machine.id} {nonce}"))
