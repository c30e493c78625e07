"""Tunnels to a machine's ports: who may have one, and how its agent hears that a client waits."""

from grigri.domain.errors import Conflict
from grigri.domain.names import is_machine
from grigri.operations.machines.ssh import launched_machine
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.tasks.tasks import receiving_unit
from grigri.wire.machines import FindTunnelTarget, TunnelTarget


@route(access="write", writes=False)
def find_tunnel_target(model: ModelScope, request: FindTunnelTarget) -> TunnelTarget:
    machine = launched_machine(model, request.target)
    if not machine.up:
        raise Conflict(
            f"machine {machine.id} is {machine.status.state}", cure=f"run 'grigri why {machine.id}'"
        )
    name = machine.id if is_machine(request.target) else receiving_unit(model, request.target).name
    return TunnelTarget(model.record.uuid, machine.id, name)


def call_for_tunnel(model: ModelScope, machine: str) -> None:
    """By way of the store, as the agent may be watching another node."""
    model.update(model.machine(machine), tunnel_call=model.revision)
    model.wake_machine(machine)
