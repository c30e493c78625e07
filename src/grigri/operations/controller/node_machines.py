"""The machines that a controller's nodes run on. A node's id is its machine's.

The provisioner launches them like any others. Only a client can put the controller on one.
"""

from collections.abc import Sequence

from grigri.domain.bases import DEFAULT_BASE, Base
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Conflict, Invalid, Unsupported, quoted
from grigri.domain.names import natural_order
from grigri.domain.placement import NewContainer, NewMachine, OnMachine, parse_placement
from grigri.hosting.subcommands import OLDEST_PYTHON, runs_controller
from grigri.operations.machines.machines import place
from grigri.operations.machines.manual_hosts import is_host
from grigri.operations.networking.firewalls import firewalls_changed
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.machines import Machine
from grigri.store.records.nodes import Node
from grigri.wire.nodes import EnableHa, ListNodeMachines, NodeMachine


def add_node_machines(model: ModelScope, request: EnableHa, count: int) -> list[str]:
    """New ones are like the first, unless the request says otherwise."""
    present = _running_controller(model)
    model.update_where(Node, {"on_machine": True}, id=[machine.id for machine in present])
    first = next((machine for machine in present if not is_host(machine)), None)
    constraints = parse_constraints(request.constraints)
    if first and not request.constraints:
        constraints = first.constraints
    base = first.base if first else DEFAULT_BASE
    added = []
    for placement in _placements(model, request.to, count):
        machine = place(model, placement, base, constraints)
        if isinstance(placement, OnMachine):
            _check_fit(model, machine)
            firewalls_changed(model, [machine.id])
        model.update(machine, runs_controller=True)
        added.append(model.insert(Node(machine.id, model.now, on_machine=True)).id)
    return added


@route(access="superuser", writes=False)
def list_node_machines(model: ModelScope, _request: ListNodeMachines) -> list[NodeMachine]:
    return [
        NodeMachine(
            machine.id,
            machine.status.state,
            machine.status.message,
            machine.token or "",
            (machine.directive or "").removeprefix("ssh:") if is_host(machine) else "",
        )
        for machine in _running_controller(model)
    ]


def _running_controller(model: ModelScope) -> list[Machine]:
    machines = model.find(Machine, runs_controller=True)
    return sorted(machines, key=lambda machine: natural_order(machine.id))


def _placements(
    model: ModelScope, texts: Sequence[str], count: int
) -> list[NewMachine | OnMachine]:
    """One for each new node. Those that a run of the same command has used are passed over."""
    placements: list[NewMachine | OnMachine] = []
    for text in texts:
        placement = parse_placement(text, model.warn)
        if isinstance(placement, NewContainer) or (
            isinstance(placement, OnMachine) and "/" in placement.id
        ):
            raise Unsupported(
                f"{quoted(text)} is a container, which a controller cannot run in",
                cure="name a machine, or a placement like zone=a",
            )
        if isinstance(placement, NewMachine) or not model.exists(Node, id=placement.id):
            placements.append(placement)
    if any(isinstance(each, OnMachine) for each in placements[count:]):
        raise Invalid(
            f"--to names more machines than the {count} to be added",
            cure="name fewer, or raise -n",
        )
    if len(placements) < count and model.cloud_binding.spec.type == "manual":
        raise Invalid(
            f"a manual cloud launches no machines, and {count} are needed",
            cure="run 'grigri add-machine -m controller ssh:HOST' for each, and name them in --to",
        )
    return [*placements, *[NewMachine()] * count][:count]


def _check_fit(model: ModelScope, machine: Machine) -> None:
    if model.exists(Node, id=machine.id):
        raise Invalid(f"--to names machine {machine.id} twice")
    if not _has_python(machine.base):
        raise Conflict(
            f"machine {machine.id} has Python {machine.base.python}, "
            f"and a controller needs {OLDEST_PYTHON} or later",
            cure="choose one with a newer base",
        )


def _has_python(base: Base) -> bool:
    return base.python is None or runs_controller(base.python)
