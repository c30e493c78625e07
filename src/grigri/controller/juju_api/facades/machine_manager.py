"""MachineManager: adding and removing machines and containers."""

from typing import Literal

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.bases import GivenBase
from grigri.controller.juju_api.formats.directives import (
    GivenConstraints,
    GivenPlacement,
    constraints_text,
)
from grigri.controller.juju_api.formats.tags import untag
from grigri.controller.juju_api.params import Forcing, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid
from grigri.wire.machines import AddMachines, RemoveMachines, RetryProvisioning

MACHINE_MANAGER = Facade("MachineManager", (10,))


class NewMachine(Params):
    base: GivenBase = field(default_factory=GivenBase)
    constraints: GivenConstraints = field(default_factory=dict)
    placement: GivenPlacement | None = None
    container_type: str = ""
    parent_id: str = ""
    jobs: tuple[Literal["JobHostUnits"], ...] = ()


class NewMachines(Params):
    params: tuple[NewMachine, ...] = ()


class Removals(Forcing):
    machine_tags: tuple[str, ...] = ()


class Retries(Params):
    machines: tuple[str, ...] = ()
    all: bool = False


@MACHINE_MANAGER.method("AddMachines")
async def add_machines(peer: Peer, params: NewMachines) -> Json:
    async def add(given: NewMachine) -> Json:
        constraints = constraints_text(given.constraints)
        wish = AddMachines(_placement(peer, given), 1, given.base.text, constraints)
        return {"machine": (await peer.call(wish)).names[0]}

    return {"machines": (await results(params.params, add))["results"]}


@MACHINE_MANAGER.method("DestroyMachineWithParams")
async def destroy_machines(peer: Peer, params: Removals) -> Json:
    async def remove(tag: str) -> Json:
        machine = untag("machine", tag)
        await peer.call(RemoveMachines((machine,), params.force, params.no_wait))
        return {"info": {"machine-id": machine}}

    return await results(params.machine_tags, remove)


@MACHINE_MANAGER.method("RetryProvisioning")
async def retry_provisioning(peer: Peer, params: Retries) -> Json:
    machines = tuple(untag("machine", tag) for tag in params.machines)
    await peer.call(RetryProvisioning(machines, params.all))
    return {"results": [{} for _ in machines]}


def _placement(peer: Peer, given: NewMachine) -> str | None:
    if given.parent_id and not given.container_type:
        raise Invalid("a parent-id needs a container-type")
    if given.container_type and given.placement:
        raise Invalid("a machine takes a container-type or a placement, but not both")
    placement = given.placement or GivenPlacement(given.container_type, given.parent_id)
    return placement.text(peer) or None
