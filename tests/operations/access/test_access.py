"""What users may see and do, which commands are disabled, and what the audit log keeps."""

from dataclasses import replace

import pytest

from grigri.domain.access import MODEL_ACCESS, check_user
from grigri.domain.cloud_definitions import CloudDefinition, Credential, Region
from grigri.domain.errors import Invalid
from grigri.operations.access import audit_log
from grigri.store.records.charms import Upload
from grigri.store.records.controller import CloudBinding
from grigri.wire import access, users
from grigri.wire.access import GrantClouds, GrantModel, GrantOffers, ReadAuditLog
from grigri.wire.applications import AddUnits, Deploy, Integrate, RemoveUnits, SetConfig
from grigri.wire.charms import HasUpload
from grigri.wire.clouds import AddCloud, ListClouds, ListCredentials, PutCredentials, UpdateCloud
from grigri.wire.documents import ListModels
from grigri.wire.models import AddModel, DestroyController, DestroyModel, ShowModel
from grigri.wire.offers import AddOffer, Consume, FindOffers
from grigri.wire.secrets import AddSecret
from tests.support.accounts import add_user
from tests.support.world import DB, PLAIN, WEB

RACK = CloudDefinition("rack", "simulated", (Region("north"),), auth_types=("userpass",))


def credential(password):
    return Credential("main", "userpass", {"username": "someone", "password": password})


@pytest.mark.parametrize(
    "name", ["machine-0", "Unit-db-0", "machine-0@x", "a", "a:b", "a/b", "ab\n"]
)
def test_a_user_cannot_be_named_like_an_agent_or_a_path(name):
    with pytest.raises(Invalid, match="invalid user name"):
        check_user(name)


@pytest.mark.parametrize(
    ("held", "revoked", "left"),
    [("admin", "admin", "write"), ("admin", "read", ""), ("read", "admin", "read")],
)
def test_revoking_leaves_the_level_below_and_never_raises_one(held, revoked, left):
    assert MODEL_ACCESS.revoked(held, revoked) == left


def test_a_user_sees_and_does_what_their_level_allows(world):
    ops = {"caller": add_user(world, "ops", "write"), "model": "admin:default"}
    world.deploy(PLAIN)
    world.call(AddUnits("plain"), **ops)
    assert [model["name"] for model in world.call(ListModels(), **ops)] == ["admin/default"]
    assert list(world.call(ShowModel(), **ops).users) == ["ops"]
    assert list(world.call(ShowModel()).users) == ["admin", "ops"]
    assert [user.user_name for user in world.call(users.ListUsers(), **ops)] == ["ops"]
    assert "needs admin access" in world.refusal(GrantModel("ops", "admin"), **ops)
    assert "or greater" in world.refusal(GrantModel("ops", "read"))
    world.call(access.RevokeModel("ops", "write"))
    assert "needs write access" in world.refusal(AddUnits("plain"), **ops)
    world.call(access.GrantController("ops", "superuser"))
    assert len(world.call(ListModels(), **ops)) == 2
    for request in (users.DisableUser("admin"), access.RevokeController("admin", "superuser")):
        assert "controller's owner" in world.refusal(request, **ops)
    world.call(users.RemoveUser("ops"))
    assert list(world.call(ShowModel()).users) == ["admin"]


def test_a_removed_users_name_is_given_again_without_their_grants(world):
    ops = {"caller": add_user(world, "ops", "admin")}
    world.deploy(DB)
    world.call(AddOffer("db", ("sql",)))
    world.call(GrantOffers("ops", "consume", ("admin/default.db",)))
    world.call(AddCloud(RACK))
    world.call(GrantClouds("ops", "admin", ("rack",)))
    world.call(access.GrantController("ops", "superuser"))
    assert "already exists" in world.refusal(users.AddUser("OPS", "x" * 32))
    world.call(users.RemoveUser("ops"))
    add_user(world, "ops")
    for request in (ListModels(), FindOffers(), ListClouds()):
        assert not world.call(request, **ops)


def test_a_name_is_not_given_again_while_a_model_is_owned_under_it(world):
    ops = add_user(world, "ops")
    world.call(access.GrantController("ops", "superuser"))
    world.call(AddModel("own"), caller=ops)
    world.call(users.RemoveUser("ops"))
    assert "still owns a model" in world.refusal(users.AddUser("ops", "x" * 32))


def test_each_user_has_their_own_credentials_on_the_clouds_that_they_are_granted(world):
    ops = {"caller": add_user(world, "ops")}
    world.call(AddCloud(RACK, credential("the admin's")))
    world.call(AddModel("big", "rack"))
    assert world.call(ListClouds(), **ops) == []
    assert "needs add-model access" in world.refusal(AddModel("big", "rack"), **ops)
    world.call(GrantClouds("ops", "add-model", ("rack",)))
    world.call(UpdateCloud(replace(RACK, regions=(*RACK.regions, Region("south")))))
    assert [cloud.name for cloud in world.call(ListClouds(), **ops)] == ["rack"]
    assert world.call(ListCredentials(show_secrets=True), **ops) == []
    assert "no credential" in world.refusal(AddModel("big", "rack", credential="main"), **ops)
    assert "own model" in world.refusal(AddModel("controller", "rack"), **ops)
    assert (
        world.call(AddModel("big", "rack", offered=credential("old")), **ops).model.owner == "ops"
    )
    world.call(PutCredentials({"rack": (credential("new"),)}, replace=True), **ops)
    with world.engine.controller() as scope:
        sites = [site for site in scope.find(CloudBinding) if site.spec.name == "rack"]
    passwords = {site.owner: site.spec.credential["password"] for site in sites}
    assert passwords == {"admin": "the admin's", "ops": "new"}


def test_an_offer_is_found_with_read_and_consumed_with_consume(world):
    ops, url = {"caller": add_user(world, "ops"), "model": "admin:shop"}, "admin/default.db"
    world.call(AddModel("shop"))
    world.call(GrantModel("ops", "write"), model="shop")
    world.call(Deploy(world.upload(WEB)), model="shop")
    world.deploy(DB)
    world.call(AddOffer("db", ("sql",)))
    assert world.call(FindOffers(), **ops) == []
    assert 'model "admin/default" not found' in world.refusal(Consume(url), **ops)
    world.call(GrantOffers("ops", "read", (url,)))
    world.call(AddOffer("db", ("sql",)))
    [found] = world.call(FindOffers(), **ops)
    assert (found.url, found.users) == (url, {"ops": users.Grantee("", "read")})
    assert "needs consume access" in world.refusal(Integrate("web", url), **ops)
    world.call(GrantOffers("ops", "consume", (url,)))
    world.call(Consume(url), **ops)
    assert "not been uploaded" in world.refusal(Deploy(world.upload(DB), "copy"), **ops)
    assert "needs admin access" in world.refusal(GrantOffers("ops", "admin", (url,)), **ops)
    world.call(access.RevokeOffers("ops", "consume", (url,)))
    assert "needs consume access" in world.refusal(Integrate("web", "db"), **ops)


def test_a_digest_is_of_no_use_without_the_file(world):
    ops = {"caller": add_user(world, "ops", "write"), "model": "admin:default"}
    digest = world.upload(PLAIN)
    assert world.refusal(Deploy(digest), **ops) == world.refusal(Deploy("0" * 64), **ops)
    assert not world.call(HasUpload(digest, is_charm=True), **ops)
    with world.engine.controller(writes=True) as scope:
        scope.insert(Upload(digest, "ops"))
    assert world.call(HasUpload(digest, is_charm=True), **ops)
    world.call(Deploy(digest), **ops)


def test_each_set_of_commands_holds_those_before_it(world):
    world.deploy(PLAIN)
    world.call(access.DisableCommands("destroy-model", "it is in use"))
    for request in (DestroyModel(force=True), DestroyController(destroy_all_models=True)):
        assert '"it is in use"' in world.refusal(request)
    world.call(RemoveUnits(("plain/0",)))
    world.call(access.DisableCommands("remove-object"))
    world.call(AddUnits("plain"))
    assert "enable-command remove-object" in world.refusal(RemoveUnits(("plain/1",)))
    for model in ("default", "controller"):
        world.call(access.DisableCommands("all"), model=model)
    assert "enable-command all -m admin/default" in world.refusal(AddUnits("plain"))
    assert "-m admin/controller" in world.refusal(users.AddUser("ops", "x" * 32))
    world.settle()
    assert list(world.status()["applications"]["plain"]["units"]) == ["plain/1"]
    world.call(access.EnableDestroyController())
    assert world.call(access.ListProtectedModels()) == []


def test_the_audit_log_says_who_changed_what_and_keeps_no_value(world):
    ops = {"caller": add_user(world, "ops", "write"), "model": "admin:default"}
    world.deploy(PLAIN)
    world.call(SetConfig("plain", {"note": "hush"}), **ops)
    world.call(AddSecret("key", {"value": "hush"}, "hush"), **ops)
    world.call(AddCloud(RACK, credential("hush")))
    world.call(users.SetPassword("ops", "hush"), **ops)
    world.refusal(SetConfig("plain", {"size": "many"}), **ops)
    world.call(ShowModel(), **ops)
    entries = world.call(ReadAuditLog("ops"))
    assert [entry.request for entry in entries] == ["set-config", "add-secret", "set-password"]
    assert vars(entries[0]) == {
        "time": world.now,
        "user": "ops",
        "model": "admin/default",
        "request": "set-config",
        "arguments": {"application": "plain", "values": {"note": "<redacted>"}},
        "refused": None,
    }
    assert "hush" not in str(world.dump()["audit_entries"])


def test_a_busy_user_pushes_only_their_own_entries_out_of_the_audit_log(world, monkeypatch):
    monkeypatch.setattr(audit_log, "KEPT_PER_USER", 3)
    monkeypatch.setattr(audit_log, "PRUNE_EVERY", 1)
    ops = {"caller": add_user(world, "ops", "write"), "model": "admin:default"}
    for _ in range(5):
        world.call(access.EnableCommands("all"), **ops)
    monkeypatch.undo()
    assert [entry.user for entry in world.call(ReadAuditLog())] == ["admin"] * 2 + ["ops"] * 3
