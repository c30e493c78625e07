import pytest

from grigri.domain.secrets import new_secret_id
from grigri.wire.applications import Integrate
from grigri.wire.hooks import HookWrites
from grigri.wire.secrets import SecretChange
from grigri.wire.tasks import FireHook
from tests.support.world import DB, WEB


@pytest.fixture
def stack(world):
    world.deploy(DB, num_units=2)
    for name in ("web", "blog"):
        world.deploy(WEB, name=name)
        world.call(Integrate(name, "db"))
    world.settle()
    return world


def fired(world, *words, **options):
    [task] = world.call(FireHook(*words, **options)).tasks
    return task.parameters["hook"]


def test_the_only_choice_is_inferred(stack):
    assert fired(stack, "db/leader", "sql-relation-departed", 2) == {
        "kind": "relation-departed",
        "relation": 2,
        "endpoint": "sql",
        "remote_application": "blog",
        "remote_unit": "blog/0",
        "departing_unit": "blog/0",
    }
    assert fired(stack, "db/0", "ring-relation-changed")["remote_unit"] == "db/1"
    assert fired(stack, "web/0", "data-relation-changed", remote_unit="db")["remote_unit"] == ""


def test_what_is_ambiguous_or_impossible_is_refused_with_the_choices(stack):
    for request, words in [
        (FireHook("db/0", "relation-joined"), "ring-relation-joined, sql-relation-joined"),
        (FireHook("db/0", "sql-relation-joined"), "one of 1 (with web), 2 (with blog)"),
        (FireHook("db/0", "sql-relation-joined", 0), '"0" is no relation of that hook'),
        (FireHook("web/0", "data-relation-changed"), "db (its application data), db/0, db/1"),
        (FireHook("web/0", "data-relation-joined", 1, "db"), "with one of db/0, db/1"),
        (FireHook("web/0", "data-relation-created", 1, "db/0"), "takes no --remote-unit"),
        (FireHook("web/0", "start", 1), "takes no --relation"),
        (FireHook("db/0", "ring-relation-broken"), "a peer relation is never broken"),
        (FireHook("db/0", "juju-info-relation-joined"), "juju-info runs no hooks"),
        (FireHook("db/1", "leader-elected"), "grigri set-leader db/1"),
        (FireHook("db/0", "secret-changed"), "it has read no secret"),
    ]:
        assert words in stack.refusal(request)


def test_a_secrets_hooks_are_for_the_unit_that_manages_it(stack):
    one, two = new_secret_id(), new_secret_id()
    changes = (
        SecretChange("add", one, owner="db", label="one", content={"key": "YQ=="}),
        SecretChange("add", two, owner="db/0", label="two", content={"key": "YQ=="}),
    )
    stack.agent("0").commit("db/0", HookWrites(secrets=changes))
    assert f'{one} ("one")' in stack.refusal(FireHook("db/0", "secret-rotate"))
    assert "it manages no secret" in stack.refusal(FireHook("db/1", "secret-rotate"))
    assert "no revision before" in stack.refusal(FireHook("db/0", "secret-remove", secret="one"))
    hook = fired(stack, "db/0", "secret-expired", secret="two")
    assert (hook["secret"][-20:], hook["secret_revision"]) == (two, 1)
    assert fired(stack, "db/0", "secret-expired", secret=hook["secret"]) == hook
