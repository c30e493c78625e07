from dataclasses import replace

import pytest

from grigri.domain.errors import Invalid
from grigri.domain.secrets import MAX_CONTENT_BYTES, MAX_TEXT_LENGTH, parse_content
from grigri.operations.secrets.lifecycle import REMINDER_SECONDS
from grigri.wire.applications import AddUnits, Integrate, RemoveRelation, RemoveUnits
from grigri.wire.hooks import CommitHook, HookWrites
from grigri.wire.models import DestroyModel
from grigri.wire.offers import AddOffer
from grigri.wire.secrets import (
    AddSecret,
    GrantSecret,
    ListSecrets,
    ReadSecret,
    RevealSecret,
    RevokeSecret,
    SecretChange,
    ShowSecret,
    UpdateSecret,
)
from tests.support.two_models import in_shop, relate_db_to_web
from tests.support.world import DB, WEB

ID = "a" * 20
OLD, NEW, NEWER = (parse_content([("password", f"hunter{n}")], bytes) for n in (2, 3, 4))
HOUR = 3600


def agent_of(world, unit):
    return next(each for each in world.agents.values() if unit in each.view.units)


def commit(world, *changes, unit="db/0"):
    agent_of(world, unit).commit(unit, HookWrites(secrets=changes))
    world.settle()


def refused_commit(world, *changes, unit="db/0"):
    request = CommitHook(unit, 99, HookWrites(secrets=changes))
    return world.refusal(request, caller=agent_of(world, unit).caller)


def read(world, unit, mode="tracked", secret=ID, **options):
    content = agent_of(world, unit).call(ReadSecret(unit, secret, mode, **options)).content
    world.settle()
    return content


def refused_read(world, unit, **options):
    return world.refusal(ReadSecret(unit, ID, **options), caller=agent_of(world, unit).caller)


def is_hidden(world, unit, **options):
    return refused_read(world, unit, **options) == "permission denied"


def grant(world, subject=None, unit="db/0", endpoint="sql", kind="grant"):
    relations = agent_of(world, unit).view.units[unit].relations.values()
    [relation] = (each for each in relations if each.endpoint.name == endpoint)
    subject = subject or relation.remote_application
    return SecretChange(kind, ID, relation=relation.id, subject=subject)


def secret_hooks(world, unit):
    return [hook.kind.removeprefix("secret-") for hook in world.hooks[unit] if hook.secret]


def revisions(world, secret=ID):
    return [each.number for each in world.call(ShowSecret(secret, revisions=True)).revisions]


def skip(world, seconds):
    """Let time pass at once, with every agent heard from before any lease is looked at."""
    world.now += seconds
    for agent in world.agents.values():
        agent.step()
    world.settle()


@pytest.fixture
def related(world):
    world.deploy(DB)
    world.deploy(WEB)
    world.call(Integrate("db", "web"))
    world.settle()
    commit(world, SecretChange("add", ID, "db", OLD, rotation="hourly"))
    return world


def add_unit(world, application):
    world.call(AddUnits(application, 1))
    world.settle()


def test_a_users_secret_is_stored_encrypted(world):
    world.call(AddSecret("login", OLD))
    assert world.call(RevealSecret("login")).content == OLD
    assert OLD["password"] not in repr(world.dump())


def test_secrets_without_a_name_are_found_only_by_their_uris(world):
    first, second = (world.call(AddSecret(None, content)) for content in (OLD, NEW))
    assert [world.call(RevealSecret(uri)).content for uri in (first, second)] == [OLD, NEW]
    assert "not found" in world.refusal(RevealSecret(""))


def test_a_grant_gives_access_and_revisions_until_its_relation_ends(related):
    assert is_hidden(related, "web/0")
    commit(related, grant(related))
    assert read(related, "web/0") == OLD
    commit(related, SecretChange("set", ID, content=NEW))
    assert (secret_hooks(related, "web/0"), secret_hooks(related, "db/0")) == (["changed"], [])
    assert [read(related, "web/0", mode) for mode in ("peek", "tracked")] == [NEW, OLD]
    assert read(related, "web/0", "refresh") == NEW
    assert secret_hooks(related, "db/0") == ["remove"]
    related.call(RemoveRelation(("db", "web")))
    related.settle()
    assert is_hidden(related, "web/0")


def test_a_grant_to_an_application_makes_one_to_its_unit_needless(related):
    commit(related, grant(related), grant(related, "web/0"))
    commit(related, grant(related, kind="revoke"))
    assert is_hidden(related, "web/0")


def test_removing_what_has_gone_or_the_newest_revision_changes_nothing(related):
    removals = [SecretChange("remove", ID, revision=number) for number in (1, 9)]
    commit(related, *removals, SecretChange("remove", "b" * 20))
    assert read(related, "db/0") == OLD


def test_only_its_owner_removes_a_secret(related):
    assert refused_commit(related, SecretChange("remove", ID), unit="web/0") == "permission denied"


@pytest.mark.slow
def test_a_grant_to_one_unit_leaves_out_its_peers_and_goes_with_it(related):
    add_unit(related, "web")
    commit(related, grant(related, "web/1"))
    assert read(related, "web/1") == OLD
    assert is_hidden(related, "web/0")
    commit(related, SecretChange("set", ID, content=NEW))
    related.call(RemoveUnits(("web/1",)))
    related.settle()
    assert secret_hooks(related, "db/0") == ["remove"]
    assert not related.call(ShowSecret(ID)).info.grants


def test_a_units_secret_is_shared_with_peers_only_by_a_grant_and_goes_with_the_unit(world):
    world.deploy(DB, num_units=2)
    world.settle()
    commit(world, SecretChange("add", ID, "db/1", OLD), unit="db/1")
    assert is_hidden(world, "db/0")
    commit(world, grant(world, unit="db/1", endpoint="ring"), unit="db/1")
    assert read(world, "db/0") == OLD
    world.call(RemoveUnits(("db/1",)))
    world.settle()
    assert world.call(ListSecrets()) == []


def test_a_reader_whose_revision_was_removed_gets_the_newest(related):
    commit(related, grant(related))
    read(related, "web/0")
    commit(related, SecretChange("set", ID, content=NEW), SecretChange("remove", ID, revision=1))
    assert read(related, "web/0") == NEW


def test_rotation_is_asked_once_in_each_period_until_the_policy_is_never(related):
    skip(related, HOUR - 1)
    assert secret_hooks(related, "db/0") == []
    skip(related, 1)
    assert secret_hooks(related, "db/0") == ["rotate"]
    skip(related, 5 * HOUR)
    assert secret_hooks(related, "db/0") == ["rotate"] * 2
    commit(related, SecretChange("set", ID, rotation="never"))
    skip(related, 5 * HOUR)
    assert secret_hooks(related, "db/0") == ["rotate"] * 2


def test_a_new_policy_may_bring_the_next_rotation_forward_but_never_puts_it_off(related):
    commit(related, SecretChange("set", ID, rotation="monthly"))
    skip(related, HOUR)
    assert secret_hooks(related, "db/0") == ["rotate"]
    skip(related, 5 * HOUR)
    assert secret_hooks(related, "db/0") == ["rotate"]
    commit(related, SecretChange("set", ID, rotation="hourly"))
    skip(related, HOUR)
    assert secret_hooks(related, "db/0") == ["rotate"] * 2


def test_an_owner_is_reminded_of_an_expired_revision_until_it_removes_it(related):
    commit(related, SecretChange("set", ID, expires=related.now + 10))
    skip(related, 9)
    assert secret_hooks(related, "db/0") == []
    skip(related, 1)
    skip(related, REMINDER_SECONDS)
    assert secret_hooks(related, "db/0") == ["expired"] * 2
    commit(related, SecretChange("set", ID, content=NEW), SecretChange("remove", ID, revision=1))
    skip(related, REMINDER_SECONDS)
    assert secret_hooks(related, "db/0") == ["expired"] * 2


@pytest.mark.parametrize(("rotated", "inherited"), [(False, ["rotate"]), (True, [])])
@pytest.mark.slow
def test_a_new_leader_takes_over_the_secrets_and_what_is_still_due(related, rotated, inherited):
    add_unit(related, "db")
    assert read(related, "db/1", "inspect") == OLD
    change = SecretChange("set", ID, content=NEW)
    assert "leader" in refused_commit(related, change, unit="db/1")
    skip(related, HOUR)
    assert (secret_hooks(related, "db/0"), secret_hooks(related, "db/1")) == (["rotate"], [])
    if rotated:
        commit(related, SecretChange("rotated", ID))
    related.call(RemoveUnits(("db/0",)))
    related.settle()
    commit(related, change, unit="db/1")
    assert secret_hooks(related, "db/1") == [*inherited, "remove"]


@pytest.mark.parametrize("heard_first", [False, True])
def test_a_reader_gets_secret_changed_once_whenever_it_reads_the_new_revision(world, heard_first):
    world.deploy(WEB)
    world.settle()
    secret = world.call(AddSecret("login", OLD)).removeprefix("secret:")
    world.call(GrantSecret("login", ("web",)))
    read(world, "web/0", secret=secret)
    world.call(UpdateSecret("login", NEW))
    if heard_first:
        world.settle()
    assert read(world, "web/0", "refresh", secret=secret) == NEW
    assert secret_hooks(world, "web/0") == ["changed"]


def test_auto_prune_removes_a_revision_once_no_unit_tracks_it(world):
    world.deploy(WEB)
    world.settle()
    secret = world.call(AddSecret("login", OLD)).removeprefix("secret:")
    world.call(GrantSecret("login", ("web",)))
    read(world, "web/0", secret=secret)
    for content in (NEW, NEWER, NEWER):
        world.call(UpdateSecret("login", content))
    assert revisions(world, "login") == [1, 2, 3]
    world.call(UpdateSecret("login", auto_prune=True))
    assert revisions(world, "login") == [1, 3]
    world.call(RevokeSecret("login", ("web",)))
    assert revisions(world, "login") == [3]


def test_content_and_texts_past_their_limits_are_refused(world):
    largest = parse_content([("key", "x" * (MAX_CONTENT_BYTES - 3))], bytes)
    world.call(AddSecret("n" * MAX_TEXT_LENGTH, largest))
    assert "1 MiB" in world.refusal(AddSecret("large", largest | {"more": ""}))
    long = "n" * (MAX_TEXT_LENGTH + 1)
    assert "1024 characters" in world.refusal(AddSecret(long, OLD))
    assert "1024 characters" in world.refusal(AddSecret("login", OLD, long))
    with pytest.raises(Invalid, match="1 MiB"):
        parse_content([("key#file", "large")], lambda _path: bytes(MAX_CONTENT_BYTES))


@pytest.mark.parametrize("revision", [0, 2, 2**40])
def test_a_revision_that_never_was_is_not_found(world, revision):
    world.call(AddSecret("login", OLD))
    assert f"revision {revision} of secret" in world.refusal(RevealSecret("login", revision))


@pytest.fixture
def lent(world):
    """db has granted its secret to web, in another model, and web/0 has read it."""
    relate_db_to_web(world)
    commit(world, SecretChange("add", ID, "db", OLD))
    assert is_hidden(world, "web/0", source=world.uuid)
    commit(world, grant(world))
    assert read(world, "web/0", source=world.uuid, label="theirs") == OLD
    return world


def test_a_reader_in_another_model_tracks_revisions_and_holds_no_content(lent):
    commit(lent, SecretChange("set", ID, content=NEW), grant(lent))
    changed = lent.hooks["web/0"][-1]
    assert (changed.secret, changed.secret_label) == (f"secret://{lent.uuid}/{ID}", "theirs")
    assert [read(lent, "web/0", mode) for mode in ("peek", "tracked")] == [NEW, OLD]
    assert secret_hooks(lent, "db/0") == []
    assert read(lent, "web/0", "refresh") == NEW
    assert secret_hooks(lent, "db/0") == ["remove"]
    assert in_shop(lent, ListSecrets()) == []
    assert "not found" in lent.refusal(RevealSecret(ID), model="shop")
    assert all(lent.uuid in row for row in lent.dump()["secret_revisions"])


@pytest.mark.slow
def test_a_revision_for_another_model_takes_no_statement_for_each_other_secret(lent):
    def statements(content):
        before = lent.database.query_stats.statements
        agent_of(lent, "db/0").commit(
            "db/0", HookWrites(secrets=(replace(revise, content=content),))
        )
        lent.run_jobs()
        agent_of(lent, "web/0").call(ReadSecret("web/0", ID, "refresh"))
        lent.run_jobs()
        return lent.database.query_stats.statements - before

    revise = SecretChange("set", ID)
    statements(NEW)
    with_one = statements(NEWER)
    for other in (f"{number:020}" for number in range(10)):
        changes = SecretChange("add", other, "db", OLD), replace(grant(lent), id=other)
        agent_of(lent, "db/0").commit("db/0", HookWrites(secrets=changes))
        agent_of(lent, "web/0").call(ReadSecret("web/0", other, source=lent.uuid))
    lent.run_jobs()
    assert statements(OLD) == with_one


def test_a_grant_to_another_model_ends_at_once_when_it_is_revoked(lent):
    changes = (grant(lent, kind="revoke"), SecretChange("set", ID, content=NEW))
    agent_of(lent, "db/0").commit("db/0", HookWrites(secrets=changes))
    assert is_hidden(lent, "web/0", mode="peek")
    lent.settle()
    assert secret_hooks(lent, "web/0") == []
    assert len(lent.dump()["secrets"]) == 1


def test_a_revision_stays_tracked_in_another_model_when_its_grant_is_made_anew(lent):
    commit(lent, grant(lent, kind="revoke"), grant(lent))
    commit(lent, SecretChange("set", ID, content=NEW))
    assert (read(lent, "web/0"), secret_hooks(lent, "db/0")) == (OLD, [])


ENDINGS = {
    "secret": lambda world: commit(world, SecretChange("remove", ID)),
    "relation": lambda world: in_shop(world, RemoveRelation(("web", "db"))),
    "model": lambda world: world.call(DestroyModel()),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_borrowed_secret_leaves_nothing_behind(lent, ending):
    ENDINGS[ending](lent)
    lent.settle()
    cause = "permission denied" if ending == "relation" else f'secret "{ID}" not found'
    assert refused_read(lent, "web/0", source=lent.uuid) == cause
    left = lent.dump()
    assert left["secret_grants"] == left["secret_consumers"] == []
    assert len(left["secrets"]) == (ending == "relation")


def test_a_grant_through_an_offer_of_the_same_model_is_refused(world):
    world.deploy(DB)
    world.deploy(WEB)
    world.call(AddOffer("db", ("sql",), "orders"))
    world.call(Integrate("web", "default.orders"))
    world.settle()
    assert "directly" in refused_commit(world, SecretChange("add", ID, "db", OLD), grant(world))


@pytest.mark.slow
def test_a_consuming_model_grants_to_one_unit_of_the_offer(world):
    relate_db_to_web(world)
    add_unit(world, "db")
    shop = agent_of(world, "web/0").caller.model
    to_one = grant(world, "db/1", unit="web/0", endpoint="data")
    commit(world, SecretChange("add", ID, "web", OLD), to_one, unit="web/0")
    assert read(world, "db/1", source=shop) == OLD
    assert is_hidden(world, "db/0", source=shop)
    commit(world, SecretChange("set", ID, content=NEW), unit="web/0")
    assert secret_hooks(world, "web/0") == []
    world.call(RemoveUnits(("db/1",)))
    world.settle()
    assert secret_hooks(world, "web/0") == ["remove"]
