"""Zones and firewalls, on a simulated cloud that has both."""

from collections import Counter
from dataclasses import replace

import pytest

from grigri.clouds.protocol import PassingFailure, PermanentFailure, ZoneFull
from grigri.domain.ports import OpenPort, parse_port_range
from grigri.store.migrations import migrate
from grigri.wire.applications import AddUnits, RemoveUnits
from grigri.wire.hooks import CommitHook, HookWrites
from grigri.wire.machines import AddMachines, RemoveMachines, RetryProvisioning
from grigri.wire.models import DestroyModel, SetModelConfig
from grigri.wire.networks import Expose, Unexpose
from tests.support.old_stores import downgrade
from tests.support.simulated_cloud import SimulatedCloud
from tests.support.world import DB, PLAIN, World

SSH = {"22/tcp 0.0.0.0/0", "22/tcp ::/0"}


class PublicCloud(SimulatedCloud):
    idempotent = True

    def __init__(self):
        super().__init__()
        self.full, self.tried, self.firewalls, self.firewall_faults = set(), [], {}, []

    def zones(self, wish):
        return [wish.directive.removeprefix("zone=")] if wish.directive else ["a", "b", "c"]

    def launch(self, spec):
        self.tried.append((spec.token, spec.zone))
        self.set_ingress(spec.token, spec.ingress)
        if spec.zone in self.full:
            raise ZoneFull(f"{spec.zone} is exhausted")
        return replace(super().launch(spec), hardware={"availability-zone": spec.zone})

    def set_ingress(self, token, rules):
        if self.firewall_faults:
            raise self.firewall_faults.pop()
        self.firewalls[token] = {f"{rule.ports} {rule.cidr}" for rule in rules}

    def tidy(self, retired_tokens):
        for token in retired_tokens:
            self.firewalls.pop(token, None)


@pytest.fixture
def world(store_url):
    simulation = World(store_url, PublicCloud())
    yield simulation
    simulation.database.close()


def zone_of(world, machine):
    return world.machine(machine)["hardware"].partition("availability-zone=")[2]


def zones_of(world, application):
    units = world.status()["applications"][application]["units"].values()
    return Counter(zone_of(world, unit["machine"]) for unit in units)


def open_port(world, unit, machine, port):
    writes = HookWrites(ports=(OpenPort(parse_port_range(port)),))
    world.call(CommitHook(unit, 1000, writes), caller=world.agent(machine).caller)
    world.settle()


@pytest.mark.slow
def test_each_application_is_spread_over_the_zones(world):
    world.deploy(DB)
    world.deploy(PLAIN, num_units=5)
    world.call(AddUnits("db", 2))
    world.settle()
    assert zones_of(world, "db") == {"a": 1, "b": 1, "c": 1}
    assert sorted(zones_of(world, "plain").values()) == [1, 2, 2]


def test_a_full_zone_is_passed_over_with_a_new_token_and_leaves_nothing(world):
    world.cloud.full = {"a", "b"}
    world.call(AddMachines())
    world.settle()
    assert zone_of(world, "0") == "c"
    assert [zone for _, zone in world.cloud.tried] == ["a", "b", "c"]
    assert len({token for token, _ in world.cloud.tried}) == 3
    world.advance(5)
    assert len(world.cloud.firewalls) == 1


def test_a_launch_of_unknown_outcome_is_repeated_in_its_own_zone(world):
    world.cloud.faults.append(PassingFailure("timed out"))
    world.call(AddMachines())
    world.settle()
    world.call(AddMachines("zone=a"))
    world.advance(5)
    first, _, again = world.cloud.tried
    assert first == again


def test_when_every_zone_is_full_the_machine_says_so_and_can_be_retried(world):
    world.cloud.full = {"a", "b", "c"}
    world.call(AddMachines())
    world.call(AddMachines("zone=b"))
    world.settle()
    messages = [world.machine(name)["juju-status"]["message"] for name in "01"]
    assert messages[0].startswith("no room in any of the zones a, b, c: ")
    assert messages[1] == "b is exhausted"
    world.cloud.full = {"a", "c"}
    world.call(RetryProvisioning(all=True))
    world.settle()
    assert [zone_of(world, name) for name in "01"] == ["b", "b"]


def test_a_firewall_follows_exposure_ports_units_and_ssh_allow(world):
    world.deploy(PLAIN)
    world.deploy(DB, to=("0",))
    world.settle()
    (token,) = world.cloud.firewalls

    def after(request):
        world.call(request)
        world.settle()
        return world.cloud.firewalls[token]

    open_port(world, "plain/0", "0", "80")
    assert world.cloud.firewalls[token] == SSH
    assert after(Expose("plain", cidrs=("10.1.0.0/16",))) == SSH | {"80/tcp 10.1.0.0/16"}
    assert after(Unexpose("plain")) == SSH
    assert after(SetModelConfig({"ssh-allow": "10.2.0.9/16"})) == {"22/tcp 10.2.0.0/16"}
    assert after(SetModelConfig({"ssh-allow": ""})) == set()
    assert after(Expose("db", spaces=("alpha",))) == set()
    open_port(world, "db/0", "0", "53/udp")
    assert world.cloud.firewalls[token] == {"53/udp 10.0.0.0/16"}
    assert after(RemoveUnits(("db/0",))) == set()
    world.call(RemoveMachines(("0",), force=True))
    world.advance(5)
    assert world.cloud.firewalls == {}


def test_a_refused_firewall_change_is_shown_until_it_holds(world):
    world.call(AddMachines())
    world.settle()
    world.cloud.firewall_faults.append(PermanentFailure("too many rules"))
    world.call(SetModelConfig({"ssh-allow": ""}))
    assert world.progress().pending == ("machine 0: applying its firewall rules",)
    world.settle()
    assert "too many rules" in world.progress("0").pending[0]
    message = world.machine("0")["juju-status"]["message"]
    assert message == "cannot apply its firewall rules: too many rules"
    world.advance(61)
    assert "message" not in world.machine("0")["juju-status"]
    assert list(world.cloud.firewalls.values()) == [set()]


def test_a_machine_whose_removal_is_stuck_can_still_be_closed(world):
    world.deploy(PLAIN)
    world.call(Expose("plain"))
    world.settle()
    open_port(world, "plain/0", "0", "80")
    world.failing_hooks.add(("plain/0", "stop"))
    world.call(DestroyModel())
    world.settle()
    world.call(Unexpose("plain"))
    world.settle()
    assert list(world.cloud.firewalls.values()) == [SSH]


def test_firewall_mode_none_opens_nothing_and_leaves_others_rules_alone(world):
    world.call(SetModelConfig({"firewall-mode": "none"}))
    world.deploy(PLAIN)
    world.settle()
    (rules,) = world.cloud.firewalls.values()
    assert rules == set()
    rules.add("by hand")
    assert "no port is opened" in world.call(Expose("plain")).warnings[0]
    open_port(world, "plain/0", "0", "80")
    world.call(SetModelConfig({"ssh-allow": "10.0.0.0/8"}))
    world.settle()
    assert list(world.cloud.firewalls.values()) == [{"by hand"}]
    world.call(SetModelConfig({}, ("firewall-mode",)))
    world.settle()
    assert {"22/tcp 10.0.0.0/8", "80/tcp 0.0.0.0/0"} <= next(iter(world.cloud.firewalls.values()))


@pytest.mark.slow
def test_an_upgrade_closes_the_ports_of_a_model_whose_firewall_mode_is_none(world):
    world.call(AddMachines())
    world.settle()
    with world.engine.model(world.uuid, writes=True) as model:
        model.change_model(config={"firewall-mode": "none"})
        model.wake_machine("0")
    downgrade(world.database, "0002")
    migrate(world.database)
    world.settle()
    assert list(world.cloud.firewalls.values()) == [set()]
