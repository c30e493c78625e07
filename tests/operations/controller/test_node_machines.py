"""A controller's nodes as machines, on a simulated cloud. A node's arrival is simulated too."""

from dataclasses import replace

import pytest

from grigri.clouds.protocol import PermanentFailure
from grigri.controller.workers.membership import Membership
from grigri.domain.errors import NotFound
from grigri.hosting.subcommands import BootstrapMachine
from grigri.operations.controller.controllers import adopt_machine
from grigri.store.records.machines import Machine
from grigri.store.records.nodes import Presence
from grigri.wire.machines import AddMachines, RemoveMachines, RetryProvisioning
from grigri.wire.models import DestroyController
from grigri.wire.nodes import EnableHa, ListNodeMachines, ListNodes
from tests.support.simulated_cloud import SimulatedCloud
from tests.support.world import World

API = "17070/tcp"
OWN = {"model": "controller"}


class ZonedCloud(SimulatedCloud):
    def __init__(self):
        super().__init__()
        self.ports = {}  # by token

    def zones(self, wish):
        return [wish.directive.removeprefix("zone=")] if wish.directive else ["a", "b", "c"]

    def launch(self, spec):
        self.set_ingress(spec.token, spec.ingress)
        return replace(super().launch(spec), hardware={"availability-zone": spec.zone})

    def set_ingress(self, token, rules):
        self.ports[token] = {str(rule.ports) for rule in rules}


def ha(count=0, *to, constraints=""):
    return EnableHa(count, to, constraints, on_machines=True)


def arrive(world, *nodes):
    for node in nodes:
        Membership(world.engine, node).join()
    world.database.fence = None


def lose(world, node):
    with world.engine.controller(writes=True) as scope:
        scope.delete_where(Presence, node=node)


def machines(world):
    with world.engine.model(world.registration.models["controller"]) as model:
        return {machine.id: machine for machine in model.find(Machine)}


def node_machines_of(world):
    return {node.id: node for node in world.call(ListNodes()).nodes}


def with_first_machine(url):
    world = World(url, ZonedCloud())
    world.boots, uuid = False, world.registration.models["controller"]
    hardware = {"availability-zone": "a"}
    first = BootstrapMachine("", uuid, "token", "i-0", "debian@12", "mem=4G", None, (), hardware)
    with world.engine.model(uuid, writes=True) as model:
        adopt_machine(model, first)
    return world


@pytest.fixture
def world(postgresql):
    simulation = with_first_machine(postgresql.new_database())
    arrive(simulation, "0")
    yield simulation
    simulation.database.close()


def test_new_nodes_are_like_the_first_in_other_zones_with_the_api_open(world):
    assert world.call(ha()).added == ("1", "2")
    world.settle()
    found = machines(world)
    assert {machine.zone for machine in found.values()} == {"a", "b", "c"}
    for name in "12":
        machine, node = found[name], node_machines_of(world)[name]
        assert (machine.base, machine.constraints) == (found["0"].base, found["0"].constraints)
        assert API in world.cloud.ports[machine.token]
        assert (node.status, node.instance_id) == ("ha-pending", machine.instance_id)
    assert [each.id for each in world.call(ListNodeMachines(), **OWN)] == ["0", "1", "2"]


def test_placements_are_used_in_order_and_a_repeat_adds_nothing(world):
    world.call(AddMachines(), **OWN)
    world.settle()
    request = ha(3, "1", "zone=a", constraints="cores=2")
    assert world.call(request).added == ("1", "2")
    world.settle()
    assert world.call(request).added == ()
    found = machines(world)
    assert (len(found), found["2"].zone, str(found["2"].constraints)) == (3, "a", "cores=2")
    assert API in world.cloud.ports[found["1"].token]


def test_a_refusal_records_no_node_and_no_machine(world):
    world.call(AddMachines(count=3), **OWN)
    world.call(AddMachines(base="ubuntu@22.04"), **OWN)
    for request, cause in [
        (ha(3, "lxd:1"), "is a container"),
        (ha(3, "1", "1"), "machine 1 twice"),
        (ha(3, "1", "2", "3"), "more machines than the 2"),
        (ha(3, "1", "9"), "machine 9"),
        (ha(3, "1", "4"), "needs 3.11"),
        (ha(3, "zone=a", "rack=1"), "unknown placement"),
        (ha(4), "odd"),
        (EnableHa(), "are machines"),
    ]:
        assert cause in world.refusal(request)


def test_a_lost_node_is_removed_by_force_replaced_and_kept_out(world):
    world.call(ha(5))
    world.settle()
    arrive(world, *"1234")
    assert "is serving on it" in world.refusal(RemoveMachines(("1",), force=True), **OWN)
    lose(world, "1")
    assert "add --force" in world.refusal(RemoveMachines(("1",)), **OWN)
    instance = node_machines_of(world)["1"].instance_id
    world.call(RemoveMachines(("1",), force=True), **OWN)
    world.settle()
    assert instance not in world.cloud.running and "1" not in machines(world)
    assert world.call(ha()).added == ("5",)
    with pytest.raises(NotFound, match="has been removed"):
        arrive(world, "1")


def test_the_only_node_that_has_run_is_never_removed(world):
    world.call(ha())
    lose(world, "0")
    assert "destroy-controller" in world.refusal(RemoveMachines(("0",), force=True), **OWN)


def test_a_node_that_failed_to_launch_says_why_and_can_be_retried(world):
    world.cloud.faults.extend([PermanentFailure("over quota")] * 2)
    world.call(ha())
    world.settle()
    failed = world.call(ListNodeMachines(), **OWN)[1]
    assert failed.state == "error" and "over quota" in failed.message
    world.call(RetryProvisioning(("1",)), **OWN)
    world.settle()
    assert node_machines_of(world)["1"].instance_id in world.cloud.running


def test_the_controller_leaves_its_nodes_instances_for_the_client_to_release(world):
    world.call(ha())
    world.settle()
    world.call(DestroyController(destroy_all_models=True))
    assert "being destroyed" in world.refusal(ha(5))
    world.settle()
    assert len(world.cloud.running) == 2 and list(node_machines_of(world)) == ["0", "1", "2"]


def test_a_manual_cloud_asks_for_machines(postgresql):
    world = World(postgresql.new_database(), cloud_type="manual")
    arrive(world, "0")
    assert "add-machine -m controller ssh:HOST" in world.refusal(ha())
    world.database.close()


def test_the_one_machine_of_a_controller_on_sqlite_is_listed(tmp_path):
    world = with_first_machine(f"sqlite:///{tmp_path}/store.db")
    assert [(node.id, node.instance_id) for node in node_machines_of(world).values()] == [
        ("0", "i-0")
    ]
    world.database.close()
