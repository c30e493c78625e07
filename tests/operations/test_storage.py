"""Storage's rules and its volumes' lives, in a simulation."""

from dataclasses import replace

import pytest

from grigri.clouds.registry import descriptor_of
from grigri.domain.charm import CharmMeta, StorageNeed
from grigri.domain.storage import default_pool
from grigri.wire.applications import AddUnits, Deploy, Refresh, RemoveApplications, RemoveUnits
from grigri.wire.machines import Audit, RemoveMachines
from grigri.wire.models import DestroyController, DestroyModel
from grigri.wire.storage import (
    AddStorage,
    AttachStorage,
    CreateStoragePool,
    DetachStorage,
    ListStorage,
    RemoveStorage,
    RemoveStoragePool,
    UpdateStoragePool,
)
from tests.support.simulated_volumes import KEEPER, NEED, deploy_keeper, use_storage_of

SPARE = CharmMeta("spare", storage={"data": replace(NEED, count_min=0, count_max=3)})


@pytest.fixture
def volumes(world, monkeypatch):
    return deploy_keeper(world, monkeypatch)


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
    assert "only with the unit keeper/0" in world.refusal(RemoveStorage(("data/0",), force=True))


def test_a_volume_waits_for_the_launch_of_an_agent_that_asks_early(world, volumes, monkeypatch):
    monkeypatch.setattr(world, "_is_wanted", lambda _instance: True)
    world.cloud.faults.append("lost-reply")
    world.settle()
    assert world.agents
    assert world.machine("0")["instance-id"] == "pending"
    assert not volumes.held
    world.advance(10)
    assert list(volumes.held.values()) == list(world.cloud.running)
    assert "install" in world.hook_names("keeper/0")


def test_a_volume_names_its_launch_for_a_cloud_that_uses_ids_again(world, volumes):
    world.settle()
    (instance,) = world.cloud.instances()
    assert [spec.token for spec in volumes.specs.values()] == [instance.token]


def test_a_volume_outlives_its_unit_and_joins_another(world, volumes):
    world.settle()
    assert "- will detach storage data/0" in world.call(RemoveUnits(("keeper/0",))).notes
    world.settle()
    world.call(AddUnits("keeper", attach_storage=("data/0",)))
    world.settle()
    assert world.hook_names("keeper/0")[-3:] == ["data-storage-detaching", "stop", "remove"]
    assert world.hook_names("keeper/1")[:2] == ["data-storage-attached", "install"]
    assert list(volumes.held.values()) == [world.machine("1")["instance-id"]]


def test_a_removal_names_the_storage_that_it_destroys(world, volumes):
    world.settle()
    outcome = world.call(RemoveApplications(("keeper",), destroy_storage=True))
    assert outcome.notes == ("will remove application keeper", "- will remove storage data/0")


def test_a_machines_removal_names_the_storage_that_it_detaches_or_destroys(world, volumes):
    world.deploy(SPARE, storage={"data": "rootfs"})
    world.settle()
    assert world.call(RemoveMachines(("0", "1"), force=True)).notes == (
        "will remove machine 0",
        "- will remove unit keeper/0",
        "- will detach storage data/0",
        "will remove machine 1",
        "- will remove unit spare/0",
        "- will remove storage data/1",
    )


def test_only_what_is_bound_to_a_machine_has_that_in_its_id(world, volumes):
    world.deploy(SPARE, storage={"data": "rootfs"})
    world.settle()
    listed = world.call(ListStorage())
    assert {each.backing_id: each.id for each in listed} == {"0": "data/0", "1/1": "data/1"}


def test_a_failure_is_shown_holds_install_and_is_tried_again(world, volumes):
    volumes.full = True
    world.settle()
    assert "the pool is full" in world.progress().failures[0]
    assert world.hook_names("keeper/0") == []
    volumes.full = False
    world.advance(6)
    assert states(world)["data/0"] == "attached"


@pytest.mark.parametrize(("flag", "left"), [("destroy", []), ("release", ["disowned"])])
def test_a_model_with_attached_storage_ends_as_it_is_told(world, volumes, flag, left):
    world.settle()
    assert "--destroy-storage" in world.refusal(DestroyModel())
    world.call(DestroyModel(**{f"{flag}_storage": True}))
    world.settle()
    assert list(volumes.held.values()) == left
    assert "not found" in world.refusal(ListStorage())


@pytest.mark.parametrize(
    "release",
    [
        DestroyModel(release_storage=True),
        DestroyController(destroy_all_models=True, release_storage=True),
        RemoveStorage(("data/0",), force=True, destroy=False),
    ],
)
def test_a_release_says_where_a_local_volume_goes(world, monkeypatch, release):
    use_storage_of("local", monkeypatch)
    world.deploy(SPARE, storage={"data": "local"})
    [storage] = world.call(ListStorage())
    place = f"GRIGRI_DATA/released-storage/{storage.provider_id}"
    assert f"will keep storage data/0 in {place}" in world.call(release).notes


def test_on_the_local_cloud_a_model_with_sized_storage_is_destroyed_with_no_flag(
    world, monkeypatch
):
    use_storage_of("local", monkeypatch)
    world.deploy(KEEPER, storage={"data": "1G"})
    world.call(DestroyModel())
    world.settle()
    assert "not found" in world.refusal(ListStorage())


def test_the_pool_local_takes_no_device_no_attribute_and_no_container_of_an_agents(
    world, monkeypatch
):
    use_storage_of("local", monkeypatch)
    block = world.upload(replace(KEEPER, storage={"data": StorageNeed("block")}))
    assert "only filesystems" in world.refusal(Deploy(block, storage={"data": "local"}))
    assert "no attributes" in world.refusal(CreateStoragePool("big", "local", {"path": "/mnt"}))
    in_guest = Deploy(world.upload(KEEPER), to=("kvm",), storage={"data": "local"})
    assert "use the pool rootfs" in world.refusal(in_guest)


def test_a_users_pool_stays_theirs_when_a_built_in_one_gets_its_name(world, monkeypatch):
    world.call(CreateStoragePool("local", "tmpfs"))
    use_storage_of("local", monkeypatch)
    world.call(RemoveStoragePool("local"))
    assert "built in" in world.refusal(RemoveStoragePool("local"))


def test_audit_names_volumes_that_disagree_and_destroys_none(world, volumes):
    world.settle()
    assert world.call(Audit()).findings == []
    [lost] = volumes.held
    volumes.held = {"forgotten": None}
    findings = world.call(Audit(fix=True)).findings
    assert [(each.kind, each.instance, each.fixed) for each in findings] == [
        ("unknown-volume", "forgotten", False),
        ("missing-volume", lost, False),
    ]
    assert list(volumes.held) == ["forgotten"]


def states(world):
    world.settle()
    listed = world.call(ListStorage())
    return {each.id: each.status.state for each in listed}


def test_a_pool_gives_its_attributes_to_storage_that_is_added_later(world, volumes):
    world.call(CreateStoragePool("fast", "lxd", {"lxd-pool": "old"}))
    world.deploy(SPARE, storage={"data": "fast"})
    world.call(UpdateStoragePool("fast", {"lxd-pool": "new"}))
    world.call(AddStorage("spare/0", {"data": ""}))
    world.settle()
    pools = [spec.attributes.get("lxd-pool") for _, spec in sorted(volumes.specs.items())]
    assert pools == [None, "old", "new"]
    refusals = {
        "already exists": CreateStoragePool("fast", "tmpfs"),
        "invalid pool name": CreateStoragePool("1st", "tmpfs"),
        "no storage provider": CreateStoragePool("far", "ebs"),
        "give both": UpdateStoragePool("fast", {"driver": "zfs"}),
        "built in": RemoveStoragePool("lxd"),
        "used by data/1, data/2, spare": RemoveStoragePool("fast"),
    }
    for cause, request in refusals.items():
        assert cause in world.refusal(request)


@pytest.mark.usefixtures("volumes")
def test_only_a_volume_moves_to_another_machine(world):
    world.deploy(SPARE)
    world.call(AddUnits("spare"))
    for pool in ("lxd", "rootfs"):
        world.call(AddStorage("spare/0", {"data": pool}))
    world.settle()
    assert "detach it first" in world.refusal(AttachStorage("spare/1", ("data/1",)))
    world.call(DetachStorage(("data/1", "data/2")))
    assert states(world) == {"data/0": "attached", "data/1": "detached", "data/2": "detached"}
    assert "cannot leave machine 1" in world.refusal(AttachStorage("spare/1", ("data/2",)))
    assert "would have 2" in world.refusal(AttachStorage("keeper/0", ("data/1",)))
    world.call(AttachStorage("spare/1", ("data/1",)))
    world.call(RemoveStorage(("data/2",)))
    assert states(world) == {"data/0": "attached", "data/1": "attached"}
    assert world.hook_names("spare/1")[-1] == "data-storage-attached"


@pytest.mark.parametrize("destroy", [False, True])
@pytest.mark.parametrize("force", [False, True])
def test_a_removed_unit_takes_its_volume_only_if_told(world, volumes, force, destroy):
    world.settle()
    world.call(RemoveUnits(("keeper/0",), force, force, destroy))
    assert states(world) == ({} if destroy else {"data/0": "detached"})
    assert list(volumes.held.values()) == ([] if destroy else [None])


@pytest.mark.usefixtures("volumes")
def test_a_refresh_may_add_storage_but_not_drop_or_move_it(world):
    def refresh(**storage):
        return Refresh("keeper", world.upload(replace(KEEPER, storage=storage)))

    world.settle()
    assert "no place for storage data/0" in world.refusal(refresh())
    assert "would move" in world.refusal(refresh(data=replace(NEED, location="/srv")))
    world.call(refresh(data=NEED, logs=NEED))
    assert states(world) == {"data/0": "attached", "logs/1": "attached"}


def test_only_one_units_own_storage_may_lie_one_inside_another(world):
    def charm(name, **locations):
        storage = {key: replace(NEED, location=path) for key, path in locations.items()}
        return world.upload(CharmMeta(name, storage=storage))

    world.call(Deploy(charm("nested", certs="/srv/all/certs", data="/srv/all")))
    beside = Deploy(charm("beside", logs="/srv/all/logs"), to=("0",))
    assert "already has storage data/1 at /srv/all" in world.refusal(beside)
    twice = Deploy(charm("twice", one="/srv/same", two="/srv/same"))
    assert "at /srv/same" in world.refusal(twice)


@pytest.mark.parametrize(
    ("cloud", "settings", "kind", "directive", "pool"),
    [
        ("ec2", {}, "block", "100G", "ebs"),
        ("gce", {}, "block", "2", "gce"),
        ("lxd", {}, "block", "1G", "loop"),
        ("local", {}, "filesystem", "1G", "rootfs"),
        ("local", {"block": "loop"}, "filesystem", "1G", "loop"),
        ("local", {"filesystem": "local"}, "filesystem", "1G", "local"),
        ("local", {}, "filesystem", None, "rootfs"),
        ("local", {"filesystem": "local"}, "filesystem", None, "local"),
        (None, {}, "block", "1G", "loop"),
        ("ec2", {}, "block", None, "loop"),
        ("ec2", {}, "filesystem", "100G", "ebs"),
        ("ec2", {}, "filesystem", None, "rootfs"),
        ("ec2", {"block": "ebs-ssd"}, "filesystem", "100G", "ebs-ssd"),
        ("ec2", {"block": "ebs-ssd"}, "filesystem", None, "rootfs"),
        ("ec2", {"block": "ebs-ssd", "filesystem": "tmpfs"}, "filesystem", "1G", "tmpfs"),
        ("lxd", {"block": "loop"}, "filesystem", "1G", "lxd"),
        (None, {"block": "loop"}, "filesystem", "1G", "loop"),
        (None, {"filesystem": "tmpfs"}, "filesystem", None, "tmpfs"),
    ],
)
def test_the_default_pool(cloud, settings, kind, directive, pool):
    config = {f"storage-default-{k}-source": settings.get(k, "") for k in ("block", "filesystem")}
    assert (
        default_pool(kind, config, cloud and descriptor_of(cloud).storage, asked=bool(directive))
        == pool
    )


def test_a_sized_block_store_is_a_volume_and_a_refresh_keeps_its_pool(world, monkeypatch):
    use_storage_of("ec2", monkeypatch)
    meta = CharmMeta("raw", storage={"disk": StorageNeed("block")})
    world.call(Deploy(world.upload(meta), storage={"disk": "100G"}))
    monkeypatch.setattr("grigri.operations.storage.lifecycle.cloud_provider", lambda _: None)
    world.call(Refresh("raw", world.upload(replace(meta, summary="newer"))))
    world.call(AddUnits("raw"))
    assert [each.pool for each in world.call(ListStorage()) if each.kind == "block"] == ["ebs"] * 2


@pytest.mark.parametrize("destroy", [False, True])
def test_a_machine_is_told_to_erase_only_what_a_forced_removal_destroys(world, destroy):
    world.deploy(KEEPER)
    world.deploy(CharmMeta("neighbour"), to=("0",))
    world.settle()
    world.call(RemoveUnits(("keeper/0",), True, True, destroy))
    listed = world.call(ListStorage())
    assert [each.status.state for each in listed] == ["destroying"] * destroy
    assert states(world) == {}
