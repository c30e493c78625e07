"""Calls about machines and spaces that the real client does not make this way."""

import asyncio

import pytest

from grigri.clouds.manual.cloud import ManualCloud
from grigri.clouds.protocol import CloudContext
from grigri.domain.bases import Runtime, parse_base
from grigri.domain.errors import Conflict, Denied
from grigri.operations.machines.launches import begin_attempt
from grigri.store.records.machines import Machine, RetiredToken
from grigri.wire.access import ReadAuditLog
from grigri.wire.machines import AddMachines, Audit, RemoveMachines, RetryProvisioning
from grigri.wire.models import SetModelConfig
from tests.support.juju_calls import Connection, error_codes, juju_call

HOST = {
    "base": {"name": "ubuntu", "channel": "24.04/stable"},
    "instance-id": "manual:127.0.0.1",
    "nonce": "manual:127.0.0.1:1",
    "hardware-characteristics": {"arch": "amd64", "mem": 2048, "cpu-cores": 2},
}


@pytest.fixture(autouse=True)
def with_manual_hosts(world, tmp_path, monkeypatch):
    """The real provider, which never contacts a host that its client sets up."""

    def cloud(spec):
        context = CloudContext("0" * 32, tmp_path, tmp_path / "socket")
        return ManualCloud(spec, context) if spec.type == "manual" else world.cloud

    monkeypatch.setattr(world.engine, "_make_cloud", cloud)


def call(world, name, params=None, **options):
    return juju_call(world, name, params, model=world.uuid, **options)


def add_host(world, **changes):
    return call(world, "MachineManager.AddMachines", {"params": [HOST | changes]})["machines"][0]


def test_only_the_nonce_that_added_a_host_gets_its_script_and_only_until_it_has_booted(world):
    def script(nonce):
        query = {"machine-id": "0", "nonce": nonce}
        return call(world, "MachineManager.ProvisioningScript", query)["script"]

    assert add_host(world) == {"machine": "0"}
    assert world.machine("0")["hardware"] == "arch=amd64 cores=2 mem=2048M"
    assert "jujud-machine-0" in script(HOST["nonce"])
    with pytest.raises(Denied):
        script("another")
    with world.engine.model(world.uuid, writes=True) as model:
        model.update(model.one(Machine, "0"), hostname="host")
    with pytest.raises(Conflict, match="set up already"):
        script(HOST["nonce"])


def test_the_audit_log_names_the_host_and_hides_the_nonce(world):
    add_host(world)
    arguments = world.call(ReadAuditLog())[-1].arguments
    assert (arguments["address"], arguments["nonce"]) == ("127.0.0.1", "<redacted>")


@pytest.mark.parametrize(
    "change",
    [
        {"instance-id": "i-1"},
        {"instance-id": "manual:-oProxyCommand=x"},
        {"nonce": ""},
        {"base": None},
        {"hardware-characteristics": {}},
        {"hardware-characteristics": {"arch": "../$(id)"}},
        {"constraints": {"mem": 1}},
    ],
    ids=str,
)
def test_a_malformed_host_is_refused_and_changes_nothing(world, change):
    before = world.dump()
    assert add_host(world, **change)["error"]["code"] == "not valid"
    assert world.dump() == before


def test_a_host_that_never_boots_is_not_retried_and_can_be_removed_and_added_again(world):
    add_host(world)
    assert "is taken" in add_host(world)["error"]["message"]
    world.advance(3600)
    assert "no login there" in world.refusal(RetryProvisioning(("0",)))
    world.call(RemoveMachines(("0",)))
    world.settle()
    assert add_host(world) == {"machine": "1"}


def test_a_kept_instance_outlasts_its_machine_the_poller_and_an_audit(world):
    world.call(AddMachines(count=2))
    world.settle()
    kept = world.machine("0")["instance-id"]
    removal = {"machine-tags": ["machine-0"], "keep": True}
    assert error_codes(call(world, "MachineManager.DestroyMachineWithParams", removal)) == [None]
    world.call(RemoveMachines(("1",)))
    assert "released already" in world.refusal(RemoveMachines(("1",), keep_instance=True))
    world.advance(120)
    assert world.call(Audit(fix=True)).findings == []
    assert not world.machine_ids() and list(world.cloud.running) == [kept]
    with world.engine.controller() as scope:  # Or its drives and firewall would be tidied away.
        assert scope.pluck(RetiredToken, lambda r: r.machine) == ["1"]


def test_an_instance_that_has_no_id_yet_is_not_said_to_be_kept(world):
    world.call(AddMachines())
    with world.engine.model(world.uuid, writes=True) as model:
        begin_attempt(model, model.one(Machine, "0"), keep_token=False)
    assert "being launched" in world.refusal(RemoveMachines(("0",), keep_instance=True))


def test_only_jujus_clients_see_the_base_that_the_hosts_system_replaced(world, monkeypatch):
    host = Runtime(parse_base("debian@12"), "3.11", "amd64", stands_in=True)
    monkeypatch.setattr(world.cloud, "runtime", lambda _base: host)
    world.call(SetModelConfig({"substitute-host-base": True}))
    call(world, "MachineManager.AddMachines", {"params": [{"base": HOST["base"]}, {}]})
    told = call(world, "Client.FullStatus")["machines"]
    assert (told["0"]["base"], told["1"]["base"]["name"]) == (HOST["base"], "debian")
    assert world.status()["machines"]["0"]["base"]["name"] == "debian"


def test_a_container_is_not_kept(world):
    world.call(AddMachines("lxd"))
    assert "cannot be kept" in world.refusal(RemoveMachines(("0/lxd/0",), keep_instance=True))


def test_a_client_that_cannot_reach_a_local_machine_is_told_with_the_host_keys(world):
    world.call(AddMachines())
    world.settle()
    world.cloud.enter_command = lambda _instance: ["false"]
    client, asked = Connection(world, model=world.uuid), {"entities": [{"tag": "machine-0"}]}
    client.is_remote = True
    [found] = asyncio.run(client.send("SSHClient.AllAddresses", asked))["results"]
    [keys] = asyncio.run(client.send("SSHClient.PublicKeys", asked))["results"]
    assert len(found["addresses"]) == 1
    assert keys["error"]["code"] == "not supported" and "juju exec" in keys["error"]["message"]


def test_a_cloud_without_zones_or_instance_types_says_so(world):
    assert call(world, "Subnets.AllZones") == {"results": []}
    asked = {"constraints": [{}]}
    assert error_codes(call(world, "MachineManager.InstanceTypes", asked)) == ["not supported"]


def test_a_subnet_that_is_not_there_is_not_moved(world):
    move = {"args": [{"space-tag": "space-alpha", "subnets": ["subnet-7"]}]}
    assert error_codes(call(world, "Spaces.MoveSubnets", move)) == ["not found"]
