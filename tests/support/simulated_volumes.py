"""A simulated cloud's volumes, and charms that want them."""

from grigri.clouds.descriptor import Descriptor
from grigri.clouds.protocol import PermanentFailure
from grigri.clouds.registry import descriptor_of, descriptors
from grigri.domain.charm import CharmMeta, StorageNeed

NEED = StorageNeed("filesystem", minimum_size_mib=8)
KEEPER = CharmMeta("keeper", storage={"data": NEED})


class SimulatedVolumes:
    def __init__(self):
        self.held, self.specs, self.full = {}, {}, False

    def attach(self, spec, instance_id):
        if self.full:
            raise PermanentFailure("the pool is full")
        self.held[spec.name] = instance_id
        self.specs[spec.name] = spec

    def names(self):
        return [name for name, holder in self.held.items() if holder != "disowned"]

    def detach(self, name, _instance_id):
        self.held[name] = None

    def destroy(self, name):
        self.held.pop(name, None)

    def disown(self, name):
        self.held[name] = "disowned"


def use_storage_of(cloud_type, monkeypatch):
    """Give the simulated type of cloud the storage provider of a real one."""
    descriptor = Descriptor("", storage=descriptor_of(cloud_type).storage)
    monkeypatch.setitem(descriptors(), "simulated", descriptor)


def deploy_keeper(world, monkeypatch):
    """Give the world's cloud volumes, and deploy a unit that asks for one. Returns them."""
    use_storage_of("lxd", monkeypatch)
    simulated = SimulatedVolumes()
    world.cloud.volumes = lambda: simulated
    world.deploy(KEEPER, storage={"data": "1G"})
    return simulated
