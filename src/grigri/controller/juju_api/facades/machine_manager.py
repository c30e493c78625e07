"""MachineManager: adding and removing machines and containers."""

from typing import Any, Literal

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.bases import GivenBase
from grigri.controller.juju_api.formats.directives import (
    GivenConstraints,
    GivenPlacement,
    constraints_text,
)
from grigri.controller.juju_api.formats.storage_details import storage_fates
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Forcing, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid, NotFound, Unsupported, quoted
from grigri.wire.machines import AddMachines, RemoveMachines, RetryProvisioning
from grigri.wire.manual_hosts import INSTANCE_PREFIX, AddManualMachine, GetProvisioningScript
from grigri.wire.snapshot import ModelSnapshot, ReadSnapshot

MACHINE_MANAGER = Facade("MachineManager", (10,))


class Hardware(Params):
    arch: str = ""
    cpu_cores: int = 0
    mem: int = 0  # in mebibytes

    @property
    def texts(self) -> dict[str, str]:
        cores = {"cores": str(self.cpu_cores)} if self.cpu_cores else {}
        return {"arch": self.arch} | cores | ({"mem": f"{self.mem}M"} if self.mem else {})


class NewMachine(Params):
    base: GivenBase = field(default_factory=GivenBase)
    constraints: GivenConstraints = field(default_factory=dict)
    placement: GivenPlacement | None = None
    container_type: str = ""
    parent_id: str = ""
    jobs: tuple[Literal["JobHostUnits"], ...] = ()
    disks: tuple[Any, ...] = ()
    instance_id: str = ""
    nonce: str = ""
    hardware_characteristics: Hardware = field(default_factory=Hardware)
    addresses: tuple[Any, ...] = ()  # No effect: a machine's agent reports them.


class NewMachines(Params):
    params: tuple[NewMachine, ...] = ()


class Removals(Forcing):
    machine_tags: tuple[str, ...] = ()
    keep: bool = False
    dry_run: bool = False


class ScriptQuery(Params):
    machine_id: str
    nonce: str = ""
    data_dir: Literal["", "/var/lib/juju"] = ""
    disable_package_commands: bool = False


class Retries(Params):
    machines: tuple[str, ...] = ()
    all: bool = False


@MACHINE_MANAGER.method("AddMachines")
async def add_machines(peer: Peer, params: NewMachines) -> Json:
    async def add(given: NewMachine) -> Json:
        if given.disks:
            raise Unsupported("a machine takes no disks", cure="give its units --storage instead")
        if given.instance_id or given.nonce:
            return {"machine": await peer.call(_manual(given))}
        constraints = constraints_text(given.constraints)
        wish = AddMachines(_placement(peer, given), 1, given.base.text, constraints)
        return {"machine": (await peer.call(wish)).names[0]}

    return {"machines": (await results(params.params, add))["results"]}


@MACHINE_MANAGER.method("ProvisioningScript")
async def provisioning_script(peer: Peer, params: ScriptQuery) -> Json:
    updates = not params.disable_package_commands
    return {
        "script": await peer.call(GetProvisioningScript(params.machine_id, params.nonce, updates))
    }


@MACHINE_MANAGER.method("DestroyMachineWithParams")
async def destroy_machines(peer: Peer, params: Removals) -> Json:
    """As in Juju, a dry run lists what is on a machine even where only force would remove it."""
    snapshot = await peer.call(ReadSnapshot())

    async def remove(machine_tag: str) -> Json:
        machine = untag("machine", machine_tag)
        if machine not in snapshot.machines:
            raise NotFound(f"machine {quoted(machine)} not found")
        if params.dry_run:
            await peer.dry_run(RemoveMachines((machine,), force=True, keep_instance=params.keep))
        else:
            await peer.call(RemoveMachines((machine,), params.force, params.no_wait, params.keep))
        return _what_goes_with(snapshot, machine)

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


def _manual(given: NewMachine) -> AddManualMachine:
    if not (given.instance_id.startswith(INSTANCE_PREFIX) and given.base.text):
        example = f"{INSTANCE_PREFIX}HOST"
        raise Invalid(f"an existing host needs a base, and an instance-id like {example}")
    if given.placement or given.container_type or constraints_text(given.constraints):
        raise Invalid("an existing host takes no placement and no constraints")
    address = given.instance_id.removeprefix(INSTANCE_PREFIX)
    hardware = given.hardware_characteristics.texts
    return AddManualMachine(address, given.base.text, hardware, given.nonce)


def _what_goes_with(snapshot: ModelSnapshot, machine: str) -> Json:
    units = [unit.name for unit in snapshot.units.values() if unit.machine == machine]
    held = [each for each in snapshot.storage if each.machine == machine]
    containers = snapshot.machines[machine].containers
    info = {
        "machine-id": machine,
        "destroyed-units": [{"tag": tag("unit", name)} for name in units],
        "destroyed-containers": [_what_goes_with(snapshot, each) for each in containers],
    }
    return {"info": info | storage_fates(held)}
