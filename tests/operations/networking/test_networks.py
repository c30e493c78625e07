"""Exposure, trust, spaces and the checks of LXD profiles, in a simulation."""

from dataclasses import replace

import pytest

from grigri.domain.bundles.bundle import Bundle, BundleApplication
from grigri.domain.network import NetworkInterface
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member
from grigri.wire import networks
from grigri.wire.agent import ReportMachine
from grigri.wire.applications import AddUnits, Deploy, Integrate, Refresh
from grigri.wire.bundles import DeployBundle, GivenCharm
from grigri.wire.details import ShowApplication
from tests.support.world import DB, PLAIN, WEB


def test_exposure_is_checked_shown_and_undone(world):
    world.deploy(WEB)
    assert "not a valid CIDR" in world.refusal(networks.Expose("web", cidrs=("10.0.0",)))
    assert 'space "x" not found' in world.refusal(networks.Expose("web", spaces=("x",)))
    world.call(networks.Expose("web", ("data",)))
    assert world.status()["applications"]["web"]["exposed"]
    world.call(networks.Unexpose("web"))
    assert not world.status()["applications"]["web"]["exposed"]


def test_endpoints_with_their_own_audiences_are_exposed_all_or_none(world):
    world.deploy(DB)
    good = networks.Expose("db", ("sql",), ("10.0.0.0/8",))
    assert "not found" in world.refusal(networks.ExposeEach((good, networks.Expose("db", ("x",)))))
    world.call(networks.ExposeEach((good, networks.Expose("db"))))
    assert world.call(ShowApplication("db")).exposed.keys() == {"", "sql"}


def test_only_a_trusted_application_reads_the_cloud(world):
    login = {"username": "me", "password": "hunter2"}
    with world.engine.model(world.uuid, writes=True) as model:
        spec = replace(model.cloud_binding.spec, credential={"auth-type": "userpass", **login})
        model.update(model.cloud_binding, spec=spec)
    world.deploy(PLAIN)
    world.settle()
    agent, request = world.agent("0"), networks.GetCloudCredential("plain/0")
    assert "permission denied" in world.refusal(request, caller=agent.caller)
    world.call(networks.SetTrust("plain"))
    assert agent.call(request) == {
        "is-controller-cloud": True,
        "type": "simulated",
        "name": "simulated",
        "region": "one",
        "credential": {"auth-type": "userpass", "attrs": login},
    }
    world.call(networks.SetTrust("plain", trust=False))
    assert "permission denied" in world.refusal(request, caller=agent.caller)


def published(world):
    world.settle()
    with world.engine.model(world.uuid) as model:
        return model.find(Member, unit="web/0")[0].data["ingress-address"]


def add_interface(world):
    with world.engine.model(world.uuid) as model:
        machine = model.one(Machine, "0")
    second = {"eth1": NetworkInterface("02:00:00:00:00:02", ("192.0.2.7/24",))}
    world.agent("0").call(ReportMachine("web", machine.base, machine.interfaces | second))


@pytest.fixture
def usual(world):
    """Relates web to db, with only web's machine in the space inner. Gives its other address."""
    world.deploy(WEB)
    world.deploy(DB)
    world.call(Integrate("web", "db"))
    address = published(world)
    add_interface(world)
    world.call(networks.AddSpace("inner", ("192.0.2.0/24",)))
    return address


def test_a_bundle_binds_as_bind_does(world, usual):
    def binding(meta):
        wanted = BundleApplication(meta.name, num_units=1, bindings={"": "inner"})
        charms = {meta.name: GivenCharm(world.upload(meta))}
        return DeployBundle(Bundle({meta.name: wanted}), charms)

    assert "no address in space" in world.refusal(binding(DB))
    world.call(binding(WEB))
    assert published(world) == "192.0.2.7"


def test_refresh_binds_only_where_the_machines_have_addresses(world, usual):
    inner = {"": "inner"}
    assert "no address in space" in world.refusal(Refresh("db", world.upload(DB), bindings=inner))
    world.call(Refresh("web", world.upload(WEB), bindings=inner))
    assert published(world) == "192.0.2.7"
    world.call(Refresh("web", world.upload(WEB)))
    assert published(world) == "192.0.2.7"


def test_deploy_binds_only_where_a_named_machine_has_an_address(world, usual):
    request = Deploy(world.upload(PLAIN), to=("1",), bindings={"": "inner"})
    problem = 'machine 1 has no address in space "inner"'
    assert problem in world.refusal(request)
    assert problem in world.refusal(replace(request, to=("lxd:1",)))
    assert world.call(replace(request, to=("0",))).warnings == ()
    assert world.call(AddUnits("plain", 1, ("1",))).warnings == (problem,)
    assert world.call(replace(request, name="forced", force=True)).warnings == (problem,)


def test_a_subnet_leaves_a_space_that_needs_it_only_by_force(world, usual):
    world.call(networks.Bind("web", {"data": "inner"}))
    move = networks.MoveToSpace("alpha", ("192.0.2.0/24",))
    assert 'web/0 would have no address in space "inner"' in world.refusal(move)
    world.call(replace(move, force=True))
    assert published(world) == usual
    world.call(replace(move, name="inner"))
    assert published(world) == "192.0.2.7"


def test_relation_addresses_follow_a_binding_until_its_space_goes(world, usual):
    assert "no address in space" in world.refusal(networks.Bind("db", {"": "inner"}))
    world.call(networks.Bind("web", {"data": "inner"}))
    assert published(world) == "192.0.2.7"
    world.call(networks.RenameSpace("inner", "back"))
    assert world.machine("0")["network-interfaces"]["eth1"]["space"] == "back"
    assert "web is bound to it" in world.refusal(networks.RemoveSpace("back"))
    world.call(networks.RemoveSpace("back", force=True))
    assert published(world) == usual


def test_a_guarded_profile_needs_force_and_warns_where_there_is_no_lxd(world):
    charm = replace(PLAIN, lxd_profile={"config": {"limits.cpu": 2}})
    assert 'config value "limits.cpu"' in world.refusal(Deploy(world.upload(charm)))
    assert "has no effect on machine 0" in " ".join(world.deploy(charm, force=True).warnings)


def test_a_space_names_its_applications_in_order(world):
    world.call(networks.AddSpace("outer"))
    for charm in (WEB, DB):
        world.deploy(charm)
        world.call(networks.Expose(charm.name, spaces=("outer",)))
    assert world.call(networks.ListSpaces("alpha"))[0].applications == ("db", "web")
    assert "db is exposed to it, web is exposed" in world.refusal(networks.RemoveSpace("outer"))
