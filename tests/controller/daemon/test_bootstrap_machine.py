"""The controller's own machine, on a simulated cloud: its launch, and that nothing releases it."""

import uuid

import pytest
import yaml

from grigri.clouds.protocol import PermanentFailure, ZoneFull
from grigri.controller.daemon import bootstrap_machine
from grigri.domain.bases import parse_base
from grigri.domain.cloud import CloudSpec
from grigri.hosting.bootstrap_machine import (
    BootstrapKeys,
    LaunchIntent,
    LaunchRequest,
    MachineOptions,
)
from grigri.hosting.subcommands import BootstrapParams, Listening
from grigri.operations.controller.controllers import adopt_machine
from grigri.wire.applications import RemoveUnits
from grigri.wire.documents import ListModels
from grigri.wire.machines import AddMachines, Audit, RemoveMachines
from grigri.wire.models import DestroyController, SetModelConfig
from tests.support.simulated_cloud import SimulatedCloud
from tests.support.world import PLAIN, World

SPEC = CloudSpec("simulated", "simulated", "one")


class ZonedCloud(SimulatedCloud):
    default = "ubuntu@24.04"

    def runtime(self, base):
        return super().runtime(base or parse_base(self.default))

    def zones(self, wish):
        return ["a", "b"]

    def set_ingress(self, token, rules):
        self.ingress = shown(rules)


def shown(rules):
    return {f"{rule.ports} {rule.cidr}" for rule in rules}


@pytest.fixture
def cloud(monkeypatch):
    made = ZonedCloud()
    monkeypatch.setattr(bootstrap_machine, "make_cloud", lambda *_: made)
    monkeypatch.setattr(bootstrap_machine, "_PAUSE", 0)
    return made


@pytest.fixture
def launch(cloud, tmp_path):
    def run(wanted=None, **params):
        intent = LaunchIntent(SPEC, *(str(uuid.uuid4()) for _ in range(3)))
        keys = BootstrapKeys("login", "public", "private")
        order = LaunchRequest(
            intent, BootstrapParams("test", SPEC, **params), wanted or MachineOptions(), keys
        )
        return bootstrap_machine.launch(order, tmp_path, print).machine

    return run


@pytest.fixture
def world(store_url, cloud, launch):
    """Its default model stands in for the controller's."""
    simulation = World(store_url, cloud)
    machine = launch()
    simulation.boots = False
    with simulation.engine.model(simulation.uuid, writes=True) as model:
        adopt_machine(model, machine)
    yield simulation
    simulation.database.close()


def test_it_is_launched_with_its_keys_and_open_ports(cloud, launch):
    config = {"ssh-allow": "10.0.0.0/8", "cloudinit-userdata": "timezone: UTC"}
    spec = cloud.specs[launch(config=config).instance_id]
    assert shown(spec.ingress) == {"22/tcp 10.0.0.0/8", "17070/tcp 0.0.0.0/0"}
    document = yaml.safe_load(spec.user_data)
    assert document["ssh_keys"] == {"ed25519_private": "private", "ed25519_public": "public"}
    assert (document["users"][0]["ssh_authorized_keys"], document["timezone"]) == (["login"], "UTC")


def test_the_api_port_that_was_set_is_the_one_that_is_opened(cloud, launch):
    spec = cloud.specs[launch(listening=Listening(port=443)).instance_id]
    assert {str(rule.ports) for rule in spec.ingress} == {"22/tcp", "443/tcp"}


@pytest.mark.parametrize(
    ("own", "of_models", "expected"),
    [
        ("", "", "mem=2048M"),
        ("mem=8G", "mem=1G cores=2", "cores=2 mem=8192M"),
        ("instance-type=big", "cores=2", "instance-type=big"),
    ],
)
def test_its_own_constraints_come_before_the_models(launch, own, of_models, expected):
    assert launch(MachineOptions(constraints=own), constraints=of_models).constraints == expected


def test_a_default_base_with_an_old_python_is_passed_over(cloud, launch):
    cloud.default = "ubuntu@22.04"
    assert launch().base == "ubuntu@24.04"


def test_a_full_zone_is_passed_over_until_none_is_left(cloud, launch):
    cloud.faults.append(ZoneFull("a is full"))
    assert cloud.specs[launch().instance_id].zone == "b"
    cloud.faults += [ZoneFull("a is full"), ZoneFull("b is full")]
    with pytest.raises(PermanentFailure, match="b is full"):
        launch()


def test_a_lost_reply_makes_no_second_instance(cloud, launch):
    cloud.faults.append("lost-reply")
    assert [launch().instance_id] == list(cloud.running)


def test_no_request_or_poll_releases_it(world):
    assert "the controller runs on it" in world.refusal(RemoveMachines(("0",), force=True))
    world.deploy(PLAIN, to=("0",))
    world.call(RemoveUnits(("plain/0",)))
    assert world.call(Audit(fix=True)).findings == []
    world.advance(120)
    assert world.machine_ids() == ["0"] and list(world.cloud.running) == ["i-1"]


def test_it_outlasts_every_model_for_the_client_to_release(world):
    world.call(DestroyController(destroy_all_models=True))
    world.advance(120)
    assert world.call(ListModels()) == [] and list(world.cloud.running) == ["i-1"]


def test_an_audit_spares_it_while_a_destruction_is_held_up(world):
    world.call(AddMachines())
    world.settle()
    world.cloud.release_faults.append(PermanentFailure("locked"))
    world.call(DestroyController(destroy_all_models=True))
    world.settle()
    assert world.machine_ids() == ["1"]
    assert world.call(Audit(fix=True)).findings == [] and "i-1" in world.cloud.running


def test_its_api_port_stays_open_when_its_firewall_changes(world):
    world.call(SetModelConfig({"ssh-allow": "10.0.0.0/8"}))
    world.settle()
    assert world.cloud.ingress == {"22/tcp 10.0.0.0/8", "17070/tcp 0.0.0.0/0"}
