import pytest

from grigri.clouds.snapshots import Drift
from grigri.operations.snapshots import requests
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.wire.access import DisableCommands, GrantClouds, GrantModel, RevokeModel
from grigri.wire.applications import SetConfig
from grigri.wire.machines import AddMachines
from grigri.wire.model_snapshots import (
    CreateSnapshot,
    ListSnapshots,
    RemoveSnapshot,
    RestoreSnapshot,
)
from grigri.wire.models import AddModel, DestroyModel, ShowModel
from grigri.wire.offers import AddOffer, Consume
from grigri.wire.ssh import AddSshKeys, ListSshKeys, RemoveSshKeys
from grigri.wire.tasks import Exec
from grigri.wire.users import AddUser, RemoveUser
from tests.support.accounts import add_user
from tests.support.simulated_snapshots import finish

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA former"


def test_a_cloud_without_snapshots_is_refused(world):
    assert "use a model on the local cloud" in world.refusal(CreateSnapshot("base"))


def test_bad_names_and_too_many_snapshots_are_refused(world, disks, monkeypatch):
    for name in ("", "-a", "a/b", "a b", "a\n", "a" * 129):
        assert "invalid snapshot name" in world.refusal(CreateSnapshot(name))
    assert "controller's own" in world.refusal(CreateSnapshot("base"), model="controller")
    assert "not found" in world.refusal(RestoreSnapshot("base"))
    assert "not found" in world.refusal(RemoveSnapshot("base"))
    assert 'model "admin/typo" not found' in world.refusal(ListSnapshots("admin/typo"))
    finish(world, CreateSnapshot("base"))
    assert "already exists" in world.refusal(CreateSnapshot("base"))
    monkeypatch.setattr(requests, "MAX_PER_MODEL", 1)
    assert "limit of 1 snapshots" in world.refusal(CreateSnapshot("more"))


def test_an_unsettled_model_is_refused_with_what_is_unsettled(world, disks):
    world.failing_hooks.add(("plain/0", "config-changed"))
    world.call(SetConfig("plain", {"size": 2}))
    assert "has not settled: plain/0" in world.refusal(CreateSnapshot("base"))
    world.settle()
    assert "config-changed" in world.refusal(CreateSnapshot("base"))


def test_a_task_of_a_machine_counts_as_unsettled(world, disks):
    world.call(Exec("sleep 9", machines=("0",)))
    world.settle()
    assert "task 2 has not ended" in world.refusal(CreateSnapshot("base"))


def test_offers_and_other_clouds_machines_rule_out_both_a_snapshot_and_a_restore(world, disks):
    world.call(AddModel("shop"))
    for model in ("default", "shop"):
        finish(world, CreateSnapshot("base"), model=model)
    with world.engine.model(world.uuid, writes=True) as model:
        model.insert(CloudBinding("manual", model.cloud_binding.spec))
        model.update_where(Machine, {"site": "manual"}, id="2")
    for request in (CreateSnapshot("more"), RestoreSnapshot("base", "default")):
        assert "machine 2 is not of the model's cloud" in world.refusal(request)
    world.call(AddOffer("db", ("sql",)))
    world.call(Consume("default.db"), model="shop")
    for model, said in (("default", "remove-offer db"), ("shop", "remove-saas db")):
        assert said in world.refusal(CreateSnapshot("more"), model=model)
        assert said in world.refusal(RestoreSnapshot("base", model))


def test_a_name_that_two_models_have_needs_one_of_them(world, disks):
    world.call(AddModel("shop"))
    for model in ("default", "shop"):
        finish(world, CreateSnapshot("base"), model=model)
    assert "admin/default, admin/shop" in world.refusal(RemoveSnapshot("base"))
    assert "not found in model" in world.refusal(RemoveSnapshot("base", "controller"))
    finish(world, RemoveSnapshot("base", preferred_model="admin/shop"))
    assert [each.model for each in world.call(ListSnapshots())] == ["admin/default"]


def test_a_model_that_is_neither_named_nor_current_is_left_alone_unless_destroyed(world, disks):
    world.call(AddModel("shop"))
    finish(world, CreateSnapshot("base"))
    for kind in (RestoreSnapshot, RemoveSnapshot):
        assert "add '-m admin/default'" in world.refusal(kind("base", "", "admin/shop"))
    assert finish(world, RestoreSnapshot("base", "default", "admin/shop")) == ""
    world.call(DestroyModel())
    world.settle()
    assert world.call(RestoreSnapshot("base", "", "admin/shop")).model_uuid == world.uuid


def test_a_frozen_model_takes_no_change_but_to_its_access(world, disks):
    add_user(world, "ann", "admin")
    finish(world, CreateSnapshot("base"))
    change = world.call(RestoreSnapshot("base"))
    for request in (AddMachines(), CreateSnapshot("b"), RemoveSnapshot("base"), DestroyModel()):
        assert "is busy restoring snapshot base" in world.refusal(request)
    assert world.call(RestoreSnapshot("base")) == change
    assert world.call(ShowModel()).status.state == "busy"
    world.call(RevokeModel("ann", "read"))
    world.settle()
    assert list(world.call(ShowModel()).users) == ["admin"]


def test_drift_warns_or_refuses(world, disks):
    finish(world, CreateSnapshot("base"))
    disks.drifts = [Drift("the image has gone", "import it", is_fatal=True)]
    assert "the image has gone; import it" in world.refusal(RestoreSnapshot("base"))
    disks.drifts = [Drift("the host has changed")]
    assert world.call(RestoreSnapshot("base")).warnings == ("the host has changed",)


def test_a_model_that_has_taken_the_name_is_not_replaced(world, disks):
    finish(world, CreateSnapshot("base"))
    world.call(DestroyModel())
    assert "being destroyed" in world.refusal(RestoreSnapshot("base"))
    world.settle()
    world.call(AddModel("default"))
    assert 'another now has the name "admin/default"' in world.refusal(RestoreSnapshot("base"))


def test_disabled_commands_protect_a_model_from_a_restore(world, disks):
    finish(world, CreateSnapshot("base"))
    world.call(DisableCommands("destroy-model"))
    assert "disabled" in world.refusal(RestoreSnapshot("base"))


@pytest.mark.parametrize("is_destroyed", [False, True])
def test_access_that_has_ended_does_not_come_back(world, disks, is_destroyed):
    former, reader = add_user(world, "former", "admin"), add_user(world, "reader", "write")
    world.call(AddSshKeys((KEY,)))
    world.settle()
    assert "needs admin access" in world.refusal(
        CreateSnapshot("base"), caller=reader, model=world.uuid
    )
    finish(world, CreateSnapshot("base"), caller=former, model=world.uuid)
    world.call(RevokeModel("former", "read"))
    world.call(RemoveSshKeys(("former",)))
    if is_destroyed:
        world.call(DestroyModel())
    world.settle()

    assert world.call(ListSnapshots(), caller=former) == []
    assert [each.creator for each in world.call(ListSnapshots(), caller=reader)] == ["former"]
    for request in (RestoreSnapshot("base"), RemoveSnapshot("base")):
        assert "not found" in world.refusal(request, caller=former)
        assert "needs admin access" in world.refusal(request, caller=reader)
    finish(world, RestoreSnapshot("base"))
    assert sorted(world.call(ShowModel()).users) == ["admin", "reader"]
    assert world.call(ListSshKeys()) == []


def test_bringing_a_model_back_needs_the_right_to_add_one_and_no_namesake_inherits_it(world, disks):
    ann = add_user(world, "ann")
    world.call(GrantModel("ann", "admin"))
    finish(world, CreateSnapshot("base"))
    world.call(DestroyModel())
    world.settle()
    assert "needs add-model access" in world.refusal(RestoreSnapshot("base"), caller=ann)
    world.call(RemoveUser("ann"))
    namesake = add_user(world, "ann")
    world.call(GrantClouds("ann", "add-model", ("simulated",)))
    assert "not found" in world.refusal(RestoreSnapshot("base"), caller=namesake)


def test_a_name_is_not_given_again_while_a_snapshot_is_owned_under_it(world, disks):
    ann = add_user(world, "ann")
    world.call(GrantClouds("ann", "add-model", ("simulated",)))
    uuid = world.call(AddModel("shop"), caller=ann).model.uuid
    finish(world, CreateSnapshot("base"), model=uuid)
    world.call(DestroyModel(), model=uuid)
    world.settle()
    world.call(RemoveUser("ann"))
    assert "still owns a snapshot" in world.refusal(AddUser("ann", "x" * 32))
    finish(world, RemoveSnapshot("base"))
    add_user(world, "ann")
