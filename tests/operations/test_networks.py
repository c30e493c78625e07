"""Exposure, trust, spaces and the checks of LXD profiles, in a simulation."""

from dataclasses import replace

from grigri.domain.network import NetworkInterface
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member
from grigri.wire import networks
from grigri.wire.agent import ReportMachine
from grigri.wire.applications import Deploy, Integrate
from tests.support.world import DB, PLAIN, WEB


def test_exposure_is_checked_shown_and_undone(world):
    world.deploy(WEB)
    assert "not a valid CIDR" in world.refusal(networks.Expose("web", cidrs=("10.0.0",)))
    assert 'space "x" not found' in world.refusal(networks.Expose("web", spaces=("x",)))
    world.call(networks.Expose("web", ("data",)))
    assert world.status()["applications"]["web"]["exposed"]
    world.call(networks.Unexpose("web"))
    assert not world.status()["applications"]["web"]["exposed"]


def test_only_a_trusted_application_reads_the_cloud(world):
    world.deploy(PLAIN)
    world.settle()
    agent, request = world.agent("0"), networks.GetCloudCredential("plain/0")
    assert "permission denied" in world.refusal(request, caller=agent.caller)
    world.call(networks.SetTrust("plain"))
    assert agent.call(request)["type"] == "simulated"


def test_relation_addresses_follow_a_binding_until_its_space_goes(world):
    def published():
        world.settle()
        with world.engine.model(world.uuid) as model:
            return model.find(Member, unit="web/0")[0].data["ingress-address"]

    world.deploy(WEB)
    world.deploy(DB)
    world.call(Integrate("web", "db"))
    usual = published()
    with world.engine.model(world.uuid) as model:
        machine = model.one(Machine, "0")
    second = {"eth1": NetworkInterface("02:00:00:00:00:02", ("192.0.2.7/24",))}
    world.agent("0").call(ReportMachine("web", machine.base, machine.interfaces | second))
    world.call(networks.AddSpace("inner", ("192.0.2.0/24",)))
    assert "no address in space" in world.refusal(networks.Bind("db", {"": "inner"}))
    world.call(networks.Bind("web", {"data": "inner"}))
    assert published() == "192.0.2.7"
    world.call(networks.RenameSpace("inner", "back"))
    assert world.machine("0")["network-interfaces"]["eth1"]["space"] == "back"
    assert "web is bound to it" in world.refusal(networks.RemoveSpace("back"))
    world.call(networks.RemoveSpace("back", force=True))
    assert published() == usual


def test_a_guarded_profile_needs_force_and_warns_where_there_is_no_lxd(world):
    charm = replace(PLAIN, lxd_profile={"config": {"limits.cpu": 2}})
    assert 'config value "limits.cpu"' in world.refusal(Deploy(world.upload(charm)))
    assert "has no effect on machine 0" in " ".join(world.deploy(charm, force=True).warnings)
