"""Storage's rules and its volumes' lives, in a simulation."""

from dataclasses import replace

import pytest

from grigri.clouds.protocol import PermanentFailure
from grigri.domain.charm import CharmMeta, StorageNeed
from grigri.domain.storage import CLOUD_PROVIDERS
from grigri.wire.applications import AddUnits, Deploy, RemoveUnits
from grigri.wire.models import DestroyModel
from grigri.wire.storage import DetachStorage, ListStorage, RemoveStorage

NEED = StorageNeed("filesystem", minimum_size_mib=8)
KEEPER = CharmMeta("keeper", storage={"data": NEED})


class SimulatedVolumes:
    def __init__(self):
        self.held, self.full = {}, False

    def attach(self, spec, instance_id):
        if self.full:
            raise PermanentFailure("the pool is full")
        self.held[spec.name] = instance_id

    def detach(self, name, _instance_id):
        self.held[name] = None

    def destroy(self, name):
        self.held.pop(name, None)

    def disown(self, name):
        self.held[name] = "disowned"


@pytest.fixture
def volumes(world, monkeypatch):
    monkeypatch.setitem(CLOUD_PROVIDERS, "simulated", "lxd")
    simulated = SimulatedVolumes()
    world.cloud.volumes = lambda: simulated
    world.deploy(KEEPER, storage={"data": "1G"})
    return simulated


def test_what_a_charm_cannot_have_is_refused(world):
    charm = world.upload(KEEPER)
    causes = {"2": "would have 2", "1M": "at least 8M", "no": "not found", "1,1": "invalid"}
    for text, cause in causes.items():
        assert cause in world.refusal(Deploy(charm, storage={"data": text}))
    block = world.upload(replace(KEEPER, storage={"data": StorageNeed("block")}))
    assert "only filesystems" in world.refusal(Deploy(block, storage={"data": "tmpfs"}))
    world.call(Deploy(charm))
    assert "would have 0" in world.refusal(DetachStorage(("data/0",)))
    assert "--force" in world.refusal(RemoveStorage(("data/0",)))


def test_a_volume_outlives_its_unit_and_joins_another(world, volumes):
    world.settle()
    world.call(RemoveUnits(("keeper/0",)))
    world.settle()
    world.call(AddUnits("keeper", attach_storage=("data/0",)))
    world.settle()
    assert world.hook_names("keeper/0")[-3:] == ["data-storage-detaching", "stop", "remove"]
    assert world.hook_names("keeper/1")[:2] == ["data-storage-attached", "install"]
    assert list(volumes.held.values()) == [world.machine("1")["instance-id"]]


def test_a_failure_is_shown_holds_install_and_is_tried_again(world, volumes):
    volumes.full = True
    world.settle()
    assert "the pool is full" in world.progress().failures[0]
    assert world.hook_names("keeper/0") == []
    volumes.full = False
    world.advance(6)
    assert world.call(ListStorage())["storage"]["data/0"]["status"]["current"] == "attached"


@pytest.mark.parametrize(("flag", "left"), [("destroy", []), ("release", ["disowned"])])
def test_a_model_with_attached_storage_ends_as_it_is_told(world, volumes, flag, left):
    world.settle()
    assert "--destroy-storage" in world.refusal(DestroyModel())
    world.call(DestroyModel(**{f"{flag}_storage": True}))
    world.settle()
    assert list(volumes.held.values()) == left
    assert "not found" in world.refusal(ListStorage())
