"""What ends with a user's access: their relations to offers, and their client's SSH keys."""

import base64
from dataclasses import replace

import pytest

from grigri.controller.auth.authentication import UserCaller
from grigri.domain.cloud_definitions import CloudDefinition, Credential, Region
from grigri.domain.passwords import hash_token
from grigri.domain.secrets import parse_content
from grigri.domain.ssh_keys import parse_key
from grigri.store.migrations import migrate
from grigri.store.records.models import Model
from grigri.store.records.offers import Offer
from grigri.wire import access, users
from grigri.wire.applications import AddUnits, Deploy, Integrate, RemoveRelation, RemoveUnits
from grigri.wire.bundles import DeployBundle, ExportBundle, GivenCharm
from grigri.wire.clouds import AddCloud, PutCredentials
from grigri.wire.hooks import HookWrites, ReadBags
from grigri.wire.machines import AddMachines
from grigri.wire.manual_hosts import HostFacts, IntroduceHost
from grigri.wire.models import AddModel, DestroyModel, GetModelConfig, SetModelConfig
from grigri.wire.offers import (
    AddOffer,
    Consume,
    FindOffers,
    ListOffers,
    ResumeRelations,
    SuspendRelations,
)
from grigri.wire.secrets import ReadSecret, SecretChange
from grigri.wire.ssh import AddSshKeys, ListSshKeys, RemoveSshKeys, ReportKeys
from grigri.wire.status import Status
from grigri.wire.why import Why
from tests.support.accounts import add_user
from tests.support.old_stores import downgrade
from tests.support.plans import planned
from tests.support.two_models import in_shop, relate_db_to_web, relation_hooks
from tests.support.world import DB, WEB

pytestmark = pytest.mark.slow

URL, ID, SECRET = "admin/default.db", 1, "a" * 20
OLD, NEW = (parse_content([("password", f"hunter{n}")], bytes) for n in (2, 3))

CONSUME = access.GrantOffers("bob", "consume", (URL,))
ADMIN = access.GrantModel("bob", "admin")
SUPERUSER = access.GrantController("bob", "superuser")
# How Bob comes by his access, and how he loses it.
USER_LOSSES = {
    "model admin": (ADMIN, access.RevokeModel("bob", "admin")),
    "superuser": (SUPERUSER, access.RevokeController("bob", "superuser")),
    "login": (ADMIN, access.RevokeController("bob", "login")),
    "disabled": (ADMIN, users.DisableUser("bob")),
    "removed": (ADMIN, users.RemoveUser("bob")),
}
LOSSES = USER_LOSSES | {
    "consume": (CONSUME, access.RevokeOffers("bob", "consume", (URL,))),
    "read": (CONSUME, access.RevokeOffers("bob", "read", (URL,))),
}


def agent_of(world, unit):
    return next(each for each in world.agents.values() if unit in each.view.units)


def bob_with_a_shop(world, grant):
    world.call(AddModel("shop"))
    world.deploy(DB)
    world.call(AddOffer("db", ("sql",)))
    in_shop(world, Deploy(world.upload(WEB)))
    bob = {"caller": add_user(world, "bob"), "model": "admin:shop"}
    in_shop(world, access.GrantModel("bob", "write"))
    world.call(grant)
    return bob


def relate_as_bob(world, grant=CONSUME):
    bob = bob_with_a_shop(world, grant)
    world.call(Integrate("web", URL), **bob)
    world.settle()
    lend_secret(world)
    return bob


def lend_secret(world):
    consumer = agent_of(world, "db/0").view.units["db/0"].relations[ID].remote_application
    grant = SecretChange("grant", SECRET, subject=consumer, relation=ID)
    writes = HookWrites(secrets=(SecretChange("add", SECRET, "db", OLD), grant))
    agent_of(world, "db/0").commit("db/0", writes)
    world.settle()
    assert agent_of(world, "web/0").call(reading(world, label="theirs")).content == OLD


def reading(world, mode="refresh", **options):
    return ReadSecret("web/0", SECRET, mode, source=world.uuid, **options)


def is_withheld(world):
    refusal = world.refusal(reading(world), caller=agent_of(world, "web/0").caller)
    return refusal == "permission denied"


def publish_news(world):
    data, secret = {ID: {"password": "new"}}, SecretChange("set", SECRET, content=NEW)
    writes = HookWrites(unit_data=data, application_data=data, secrets=(secret,))
    agent_of(world, "db/0").commit("db/0", writes)


def passwords_in_shop(world):
    bags = agent_of(world, "web/0").call(ReadBags("web/0", 0, ("db", "db/0")))
    return [bag.data.get("password") for bag in bags.values()]


def listed(world, name="db"):
    return next(offer for offer in world.call(ListOffers()) if offer.name == name)


def state(world):
    (connection,) = listed(world).connections
    return connection.status.state


def members(world, unit, relation):
    return sorted(agent_of(world, unit).view.units[unit].relations[relation].members)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_user_who_loses_access_to_an_offer_gets_no_more_data_or_secrets(world, loss):
    grant, revoke = LOSSES[loss]
    relate_as_bob(world, grant)
    assert f"Suspended relation {ID} of bob to {URL}" in world.call(revoke).notes
    publish_news(world)
    assert is_withheld(world)
    assert state(world) == "suspending"
    world.settle()
    assert state(world) == "suspended"
    assert passwords_in_shop(world) == [None, None]
    assert is_withheld(world)
    for unit in ("web/0", "db/0"):
        assert relation_hooks(world, unit)[-2:] == ["departed", "broken"]
    saas = in_shop(world, Status())["application-endpoints"]["db"]["application-status"]
    assert (saas["current"], saas["message"]) == ("unknown", "bob lost access to the offer")
    assert "secret-changed" not in world.hook_names("web/0")
    assert "bob may not consume" in world.refusal(ResumeRelations((ID,)))


def test_a_removed_users_relation_does_not_rest_on_the_next_user_of_that_name(world):
    relate_as_bob(world)
    world.call(users.RemoveUser("bob"))
    add_user(world, "bob")
    world.call(CONSUME)
    assert "bob (removed) may not consume" in world.refusal(ResumeRelations((ID,)))
    saas = in_shop(world, Status())["application-endpoints"]["db"]["application-status"]
    assert saas["message"] == "bob (removed) lost access to the offer"


def test_a_relation_goes_on_while_its_user_has_access_by_another_grant(world):
    relate_as_bob(world)
    world.call(ADMIN)
    world.call(access.RevokeOffers("bob", "read", (URL,)))
    add_user(world, "eve", "admin")
    world.call(users.RemoveUser("eve"))
    assert state(world) == "joined"


def test_a_bundle_that_lowers_a_users_access_suspends_their_relation(world):
    relate_as_bob(world)
    bundle = world.call(ExportBundle())
    db = replace(bundle.applications["db"], acls={"db": {"bob": "read"}})
    charms = {"db": GivenCharm(world.upload(DB))}
    world.call(DeployBundle(replace(bundle, applications={"db": db}), charms))
    assert is_withheld(world)


@pytest.mark.parametrize("name", ["db", URL])
@pytest.mark.parametrize("bobs_part", ["consume", "integrate"])
def test_a_relation_that_bob_and_the_offers_admin_made_together_is_bobs(world, bobs_part, name):
    bob, admin = bob_with_a_shop(world, CONSUME), {"model": "shop"}
    first, second = (bob, admin) if bobs_part == "consume" else (admin, bob)
    world.call(Consume(URL), **first)
    world.call(Integrate("web", name), **second)
    world.settle()
    world.call(LOSSES["read"][1])
    assert state(world) == "suspending"


def test_a_resumed_relation_starts_afresh_and_catches_up(world):
    relate_db_to_web(world)
    lend_secret(world)
    world.call(SuspendRelations((ID,), "audit"))
    publish_news(world)
    world.call(AddUnits("db"))
    in_shop(world, AddUnits("web"))
    world.settle()
    assert relation_hooks(world, "db/1") == relation_hooks(world, "web/1") == []
    for model in ("default", "shop"):
        rows = world.call(Status(), model=model)["relations"]
        assert ("suspended", "audit") in [(row["status"], row["message"]) for row in rows]
    assert "active-connected-count" not in world.status()["offers"]["db"]
    world.hooks.clear()

    world.call(ResumeRelations((ID,)))
    world.settle()
    assert state(world) == "joined"
    for unit in ("web/0", "web/1", "db/0", "db/1"):
        hooks = relation_hooks(world, unit)
        assert (hooks[0], hooks.count("joined")) == ("created", 2)
    assert passwords_in_shop(world) == ["new", None]  # A unit's own data starts anew, as in Juju.
    (changed,) = (hook for hook in world.hooks["web/0"] if hook.secret)
    assert changed.secret_label == "theirs"
    assert agent_of(world, "web/0").call(reading(world)).content == NEW


@pytest.mark.parametrize("steps", range(8))
def test_a_relation_can_be_resumed_at_any_step_of_its_suspension(world, steps):
    relate_db_to_web(world)
    world.call(AddUnits("db"))
    world.settle()
    world.call(SuspendRelations((ID,)))
    world.call(RemoveUnits(("db/1",)))
    for _ in range(steps):
        world.step()
    world.call(ResumeRelations((ID,)))
    world.settle()
    assert members(world, "web/0", 0) == ["db/0"]
    assert len(members(world, "db/0", ID)) == 1
    for unit in ("web/0", "db/0"):
        hooks = relation_hooks(world, unit)
        assert hooks.count("joined") - hooks.count("departed") == 1


ENDINGS = {
    "by the offer": lambda world: world.call(RemoveRelation((str(ID),))),
    "by the consumer": lambda world: in_shop(world, RemoveRelation(("web", "db"))),
    "with the model": lambda world: in_shop(world, DestroyModel()),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_suspended_relation_can_be_removed_and_is_broken_once(world, ending):
    relate_db_to_web(world)
    world.call(SuspendRelations((ID,)))
    world.settle()
    ENDINGS[ending](world)
    world.settle()
    assert len(world.dump()["relations"]) == 1  # db's peers
    assert [relation_hooks(world, unit).count("broken") for unit in ("db/0", "web/0")] == [1, 1]


def test_a_relation_that_is_stuck_in_its_removal_gives_a_revoked_user_no_secret(world):
    bob = relate_as_bob(world)
    world.failing_hooks.add(("db/0", "sql-relation-broken"))
    world.call(RemoveRelation(("web", "db")), **bob)
    world.call(LOSSES["read"][1])
    assert is_withheld(world)


def test_a_relation_that_is_on_its_way_when_access_is_revoked_is_not_made(world):
    bob = bob_with_a_shop(world, CONSUME)
    world.call(Integrate("web", URL), **bob)
    world.call(LOSSES["read"][1])
    world.settle()
    assert not listed(world).connections
    in_shop(world, Integrate("web", "db"))
    world.settle()
    assert listed(world).connections[0].username == "admin"


def test_only_the_offering_model_suspends_and_all_or_none(world):
    relate_db_to_web(world)
    for request in (SuspendRelations((0,)), ResumeRelations((0,))):
        assert "not associated with an offer" in world.refusal(request, model="shop")
    assert "not associated with an offer" in world.refusal(SuspendRelations((ID, 0)))
    assert "not found" in world.refusal(SuspendRelations((ID, 99)))


def test_a_dry_run_and_why_tell_of_a_suspension(world):
    relate_as_bob(world)
    name = f"relation {ID}, (consumer):data db:sql"
    assert planned(world, SuspendRelations((ID,))).changes == (f"suspend {name}",)
    assert f"suspend {name}" in planned(world, LOSSES["read"][1]).changes
    world.call(LOSSES["read"][1])
    world.settle()
    (theirs,) = in_shop(world, Why("web")).causes
    assert theirs.summary == "relation 0 is suspended: bob lost access to the offer"
    assert world.call(Why()).causes[0].cures == ()
    world.call(CONSUME)
    assert world.call(Why()).causes[0].cures == (f"grigri resume-relation {ID}",)
    assert planned(world, ResumeRelations((ID,))).changes == (f"resume {name}",)


def test_whoever_made_an_offer_loses_it_with_the_model(world):
    world.deploy(DB)
    bob = {"caller": add_user(world, "bob", "admin"), "model": "admin:default"}
    world.call(AddOffer("db", ("sql",)), **bob)
    world.call(users.DisableUser("bob"))
    world.call(users.EnableUser("bob"))
    assert list(listed(world).users) == ["bob"]
    world.call(access.RevokeModel("bob", "read"))
    assert world.call(FindOffers(), **bob) == []


def key(number, comment="grigri-client-key"):
    data = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes([number]) * 32
    return f"ssh-ed25519 {base64.b64encode(data).decode()} {comment}"


def on_machine(world):
    world.settle()
    return world.agent("0").view.model.config["authorized-keys"].splitlines()


KEY_LOSSES = USER_LOSSES | {
    "reset": (ADMIN, users.ResetPassword("bob", "x" * 32)),
    "password": (ADMIN, users.SetPassword("bob", "another")),
}


@pytest.mark.parametrize("loss", KEY_LOSSES)
def test_a_clients_ssh_key_goes_with_its_users_access(world, loss):
    grant, revoke = KEY_LOSSES[loss]
    bob = {"caller": add_user(world, "bob"), "model": "admin:default"}
    world.call(grant)
    world.call(AddMachines())
    world.call(AddSshKeys((key(1), key(2, "deploy"))), **bob)
    world.call(AddSshKeys((key(3),)))
    assert on_machine(world) == [key(2, "deploy"), key(1), key(3)]
    world.call(revoke)
    assert on_machine(world) == world.call(ListSshKeys()) == [key(2, "deploy"), key(3)]


def test_a_clients_key_is_no_setting_and_can_be_removed_by_name(world):
    world.call(AddSshKeys((key(1),)))
    assert world.call(GetModelConfig())["authorized-keys"].value == ""
    world.call(RemoveSshKeys(("grigri-client-key",)))
    world.call(AddSshKeys((key(2),)))
    assert world.call(ListSshKeys()) == [key(2)]
    world.call(users.LogOut(users.new_token(users.BROWSER_SESSION_PREFIX)))
    assert world.call(ListSshKeys()) == [key(2)]
    world.call(users.LogOut("any"))
    assert world.call(ListSshKeys()) == []


def test_the_key_that_jujus_client_gives_a_new_model_goes_with_its_users_access(world):
    bob = add_user(world, "bob")
    world.call(SUPERUSER)
    keys = [key(1, "deploy"), key(2, "juju-client-key")]
    world.call(AddModel("own", config={"authorized-keys": "\n".join(keys)}), caller=bob)
    world.call(users.SetPassword("bob", "another"))
    assert world.call(ListSshKeys(), model="bob:own") == keys
    world.call(users.RemoveUser("bob"))
    assert world.call(ListSshKeys(), model="bob:own") == keys[:1]


def test_a_key_that_cannot_be_taken_off_a_machine_is_shown(world):
    world.call(AddMachines())
    world.call(AddSshKeys((key(1),)))
    world.settle()
    agent, admitted = world.agent("0"), (parse_key(key(1)).sha256,)
    agent.call(ReportKeys((), admitted))
    world.call(RemoveSshKeys(admitted))
    agent.call(ReportKeys((), admitted, "no space left"))
    assert "SSH key: no space left" in world.machine("0")["juju-status"]["message"]
    agent.call(ReportKeys((), ()))
    assert "message" not in world.machine("0")["juju-status"]


def test_the_owners_held_request_ends_with_its_session(world):
    session = users.new_token(users.SESSION_PREFIX)
    world.call(users.LogIn(session))
    caller = UserCaller("admin", hash_token(session))
    world.call(Status(), caller=caller)
    world.call(users.LogOut(session))
    assert "invalid entity" in world.refusal(Status(), caller=caller)


def test_a_removed_users_credential_goes_after_their_last_model(world):
    bob = add_user(world, "bob")
    world.call(
        AddCloud(CloudDefinition("rack", "simulated", (Region("r"),), auth_types=("userpass",)))
    )
    world.call(access.GrantClouds("bob", "add-model", ("rack",)))
    credential = Credential("main", "userpass", {"username": "bob", "password": "hunter2"})
    world.call(PutCredentials({"rack": (credential,)}), caller=bob)
    world.call(AddModel("own", "rack"), caller=bob)
    world.call(users.RemoveUser("bob"))
    world.now += 7200
    world.settle()
    assert len(world.dump()["credentials"]) == 1
    world.call(DestroyModel(), model="bob:own")
    world.now += 7200
    world.settle()
    left = world.dump()
    assert (left["credentials"], len(left["sites"])) == ([], 1)


def test_a_host_is_only_for_the_user_who_introduced_it(world):
    bob = {"caller": add_user(world, "bob", "write"), "model": "admin:default"}
    eve = {"caller": add_user(world, "eve", "write"), "model": "admin:default"}
    facts = HostFacts("me", "192.0.2.7", 22, (key(1),), "ubuntu@24.04", "3.12", {"arch": "amd64"})
    world.call(IntroduceHost("ssh:me@host", facts, key(2), "private"), **bob)
    request = AddMachines("ssh:me@host")
    world.cloud.check = lambda _wish: []  # It stands in for the host too.
    assert "has not been introduced" in world.refusal(request, **eve)
    world.call(request, **bob)


def upgrade(world):
    downgrade(world.database, "0002")
    migrate(world.database)
    world.settle()


def test_an_upgrade_ends_the_relations_and_offers_of_users_who_were_revoked_before(world):
    bob = relate_as_bob(world, ADMIN)
    world.call(AddOffer("db", ("sql",), "his"), caller=bob["caller"], model="admin:default")
    with world.engine.model(world.uuid, writes=True) as model:
        model.change_model(users={"admin": "admin"})
        model.insert(Offer("given", 9, "db", ("sql",), {"eve": "admin"}))
    add_user(world, "eve")
    upgrade(world)
    assert state(world) == "suspended"
    assert is_withheld(world)
    assert world.call(FindOffers(), **bob) == []
    assert list(listed(world, "given").users) == ["eve"]


@pytest.mark.parametrize("alone", [True, False])
def test_an_upgrade_keeps_only_the_clients_keys_whose_user_can_be_told(world, alone):
    keys = [key(1, "deploy"), key(2, "juju-client-key"), key(3)]
    world.call(SetModelConfig({"authorized-keys": "\n".join(keys)}))
    if not alone:
        add_user(world, "bob")
    upgrade(world)
    assert world.call(ListSshKeys()) == (keys if alone else keys[:2])
    with world.engine.controller() as scope:
        assert list(scope.one(Model, world.uuid).client_keys) == keys[1 : 2 + alone]


@pytest.mark.parametrize(
    ("loss", "gain"),
    [
        (users.DisableUser("bob"), users.EnableUser("bob")),
        (access.RevokeController("bob", "superuser"), SUPERUSER),
    ],
)
def test_an_offers_watchers_are_woken_when_its_consumers_access_changes(world, loss, gain):
    def shown_after(request):
        changes.clear()
        world.call(request)
        assert any(change.revised for change in changes)
        offer = in_shop(world, Status())["application-endpoints"]["db"]
        return offer["application-status"].get("message", "")

    world.call(AddModel("shop"))
    world.deploy(DB)
    world.call(AddOffer("db", ("sql",)))
    bob, changes = add_user(world, "bob"), []
    world.call(SUPERUSER)
    world.call(Consume(URL), caller=bob, model="admin:shop")
    world.database.feed.listen(changes.append)
    assert "lost access" in shown_after(loss)
    assert "lost access" not in shown_after(gain)
