"""Where a machine can be logged in to, and by which keys."""

from grigri.domain.errors import Conflict, Invalid, quoted
from grigri.domain.names import is_machine
from grigri.domain.ssh_keys import parse_key
from grigri.domain.status import clipped
from grigri.operations.machines.ssh_keys import keys_of
from grigri.operations.machines.stopped import require_running
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, KeepWaiting, ModelScope
from grigri.operations.status_history import record_warning
from grigri.operations.tasks.tasks import receiving_unit
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine, MachineKeys
from grigri.wire.ssh import AwaitSshKey, ReportKeys, Shell

_SSH_PORT = 22
_KEYS = "the removal of an SSH key"  # the subject of a machine's warning


@route(access="agent", writes=True)
def report_keys(model: AgentScope, request: ReportKeys) -> None:
    host_keys = tuple(parse_key(line).bare for line in request.host_keys)
    keys = MachineKeys(model.caller.id, host_keys, request.admitted, clipped(request.failure))
    if (old := model.get(MachineKeys, keys.machine)) != keys:
        model.put(keys)
        _show_keys_that_stay(model, keys, old)


def _show_keys_that_stay(model: AgentScope, keys: MachineKeys, old: MachineKeys | None) -> None:
    """A key that was taken from the model, and that the agent cannot remove, still logs in."""
    wanted = {key.sha256 for key in keys_of(model)}
    held = {*keys.admitted, *(old.admitted if old else ())}
    if held - wanted or _KEYS in model.caller.troubles:
        record_warning(model, keys.machine, _KEYS, keys.failure)


def launched_machine(model: ModelScope, target: str) -> Machine:
    if not is_machine(target) and "/" not in target:
        raise Invalid(
            f"{quoted(target)} is not a machine or a unit",
            cure="name one like 0, 0/lxd/1, web/0 or web/leader",
        )
    machine = model.machine(target if is_machine(target) else receiving_unit(model, target).machine)
    if machine.instance_id is None:
        raise Conflict(f"machine {machine.id} has no instance: {machine.status.message}")
    if machine.power == "off":  # One that is slow to stop may need a look.
        require_running(machine)
    return machine


def shell_of(model: ModelScope, machine: Machine) -> Shell:
    """The way in by SSH. A manual host's is known from its introduction, before any report."""
    spec = model.one(CloudBinding, machine.site).spec
    host = spec.config if spec.type == "manual" and not machine.parent else {}
    reported = model.get(MachineKeys, machine.id)
    host_keys = (*(reported.host_keys if reported else ()), *host.get("host_keys", ()))
    port = host.get("port", _SSH_PORT)
    addresses, host_keys = tuple(machine.addresses), tuple(dict.fromkeys(host_keys))
    return Shell(machine.id, addresses, port, host_keys, private_address=machine.private_address)


@route(access="admin", writes=False)
def await_ssh_key(model: ModelScope, request: AwaitSshKey) -> bool | KeepWaiting[bool]:
    machine = model.machine(request.machine)
    reported = model.get(MachineKeys, machine.id)
    if reported and request.fingerprint in reported.admitted:
        return True
    hopeless = not machine.up or (reported and reported.failure)
    return False if hopeless else KeepWaiting(False)
