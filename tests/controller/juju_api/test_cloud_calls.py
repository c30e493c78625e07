"""python-libjuju's calls that need more than the local cloud has, on a simulated one.

The library writes each call and reads each reply, and no socket is between it and the facades.
"""

import asyncio
import json

import msgspec
from juju.client import client

from grigri.clouds.protocol import PermanentFailure
from grigri.controller.juju_api.catalog import all_facades, find_method
from grigri.controller.juju_api.params import read_params
from grigri.domain.charm import CharmMeta, StorageNeed
from grigri.wire.machines import AddMachines
from grigri.wire.storage import CreateStoragePool
from tests.support.simulated_volumes import SimulatedVolumes, use_storage_of


class Wire:
    """The library's connection at one end, and the facades' peer at the other."""

    def __init__(self, world):
        self.world, self.model = world, world.uuid
        self.facades = {facade.name: facade.versions[-1] for facade in all_facades()}

    async def rpc(self, message, encoder):
        sent = json.loads(json.dumps(message, cls=encoder))
        method, kind = find_method(self, sent["type"], sent["version"], sent["request"])
        reply = await method(self, read_params(sent["params"], kind))
        return {"response": json.loads(msgspec.json.encode(reply))}

    async def call(self, request):
        return self.world.call(request)


def test_volumes_are_listed_by_their_machines(world, monkeypatch):
    use_storage_of("ec2", monkeypatch)
    world.cloud.volumes = SimulatedVolumes
    world.deploy(CharmMeta("raw", storage={"disk": StorageNeed("block")}), storage={"disk": "1G"})
    world.settle()
    facade = client.StorageFacade.from_connection(Wire(world))
    filters = [client.VolumeFilter(machines) for machines in (None, ["machine-0"], ["machine-1"])]
    every, own, other = asyncio.run(facade.ListVolumes(filters)).results
    [volume] = every.result
    assert (volume.storage.storage_tag, volume.info.size) == ("storage-disk-0", 1024)
    assert ([each.volume_tag for each in own.result], other.result) == ([volume.volume_tag], [])


def test_a_filesystem_on_a_device_names_its_volume(world, monkeypatch):
    use_storage_of("ec2", monkeypatch)
    world.cloud.volumes = SimulatedVolumes
    meta = CharmMeta("files", storage={"data": StorageNeed("filesystem")})
    world.deploy(meta, storage={"data": "ebs,1G"})
    world.settle()
    facade = client.StorageFacade.from_connection(Wire(world))
    [volume] = asyncio.run(facade.ListVolumes([client.VolumeFilter()])).results[0].result
    [files] = asyncio.run(facade.ListFilesystems([client.FilesystemFilter()])).results[0].result
    assert files.volume_tag == volume.volume_tag == "volume-0"


def test_a_pools_attributes_are_replaced(world, monkeypatch):
    use_storage_of("lxd", monkeypatch)
    world.call(CreateStoragePool("tuned", "lxd", {"driver": "zfs", "lxd-pool": "old"}))
    facade = client.StorageFacade.from_connection(Wire(world))
    asyncio.run(facade.UpdatePool([client.StoragePool({"lxd-pool": "new"}, "tuned")]))
    [listed] = asyncio.run(facade.ListPools([client.StoragePoolFilter(["tuned"])])).results
    assert [pool.attrs for pool in listed.storage_pools] == [{"lxd-pool": "new"}]


def test_a_machine_that_failed_is_launched_again(world, monkeypatch):
    def refuse(*_arguments):
        raise PermanentFailure("the quota is used up")

    with monkeypatch.context() as patch:
        patch.setattr(world.cloud, "launch", refuse)
        world.call(AddMachines())
        world.settle()
    assert world.machine("0")["juju-status"]["current"] == "error"
    facade = client.MachineManagerFacade.from_connection(Wire(world))
    asyncio.run(facade.RetryProvisioning(machines=["machine-0"]))
    world.settle()
    assert world.machine("0")["juju-status"]["current"] == "started"
