import pytest

from grigri.domain.secrets import parse_content
from grigri.wire.applications import Integrate, RemoveRelation
from grigri.wire.hooks import CommitHook, HookWrites
from grigri.wire.secrets import AddSecret, ReadSecret, RevealSecret, SecretChange
from tests.support.world import DB, WEB

ID = "a" * 20
OLD, NEW = (parse_content([("password", text)], bytes) for text in ("hunter2", "hunter3"))


def commit(world, *changes):
    world.agent("0").commit("db/0", HookWrites(secrets=changes))
    world.settle()


@pytest.fixture
def related(world):
    world.deploy(DB)
    world.deploy(WEB)
    world.call(Integrate("db", "web"))
    world.settle()
    commit(world, SecretChange("add", ID, "db", OLD, rotation="hourly"))
    return world


def test_a_users_secret_is_stored_encrypted(world):
    world.call(AddSecret("login", OLD))
    [shown] = world.call(RevealSecret("login")).values()
    assert shown["content"] == {"Data": {"password": "hunter2"}}
    assert OLD["password"] not in repr(world.dump())


def test_a_grant_gives_access_and_revisions_until_its_relation_ends(related):
    web, read = related.agent("1"), ReadSecret("web/0", ID)
    assert related.refusal(read, caller=web.caller) == f'secret "{ID}" not found'
    [relation] = web.view.units["web/0"].relations
    commit(related, SecretChange("grant", ID, relation=relation, subject="web"))
    assert web.call(read).content == OLD
    commit(related, SecretChange("set", ID, content=NEW, expires=related.now))
    assert related.hook_names("web/0")[-1] == "secret-changed"
    assert related.hook_names("db/0")[-1] == "secret-expired"
    assert web.call(read).content == OLD
    assert web.call(ReadSecret("web/0", ID, "refresh")).content == NEW
    related.settle()
    assert related.hook_names("db/0")[-1] == "secret-remove"
    related.call(RemoveRelation(("db", "web")))
    related.settle()
    assert related.refusal(read, caller=web.caller) == f'secret "{ID}" not found'


def test_the_newest_revision_cannot_be_removed(related):
    writes = HookWrites(secrets=(SecretChange("remove", ID, revision=1),))
    request = CommitHook("db/0", 99, writes)
    assert "newest" in related.refusal(request, caller=related.agent("0").caller)
