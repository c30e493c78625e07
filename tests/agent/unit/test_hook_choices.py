"""The orders that injected faults may choose among."""

import random
from dataclasses import replace

import pytest

from grigri.agent.unit.hook import Hold, Hook, Resign
from grigri.agent.unit.journal import Failed
from grigri.agent.unit.local_state import LocalState, RemoteState
from grigri.agent.unit.resolver import due_steps, next_hook, next_step
from grigri.domain.faults import Fault
from grigri.domain.status import HookFailure
from grigri.wire.secrets import SecretNotice, SecretsView
from tests.agent.unit.test_resolver import Walk, disturb, settled
from tests.agent.views import relation, unit

RELATIONS = (
    relation(0, "ring", "peer", members={"app/1": 1}),
    relation(1, "db", members={"pg/0": 1, "pg/1": 1}),
    relation(2, "cache", members={"pg/0": 1}),
)


def shuffled(seed):
    return {1: Fault("shuffle-hooks", seed=seed)}


def test_seeds_reach_every_order_that_juju_leaves_open_and_no_other():
    orders = {tuple(Walk(unit(*RELATIONS, faults=shuffled(n))).settle()) for n in range(200)}
    assert len({order[4:7] for order in orders}) == 6  # of three relation-created
    assert {order[7:10] for order in orders} == {("leader-elected", "config-changed", "start")}
    first, second, cache = "db pg/0", "db pg/1", "cache pg/0"
    joins = {
        tuple(each.replace("-relation-joined", "") for each in order if "joined" in each)
        for order in orders
    }
    assert joins == {
        (first, second, cache, "ring app/1"),
        (first, cache, second, "ring app/1"),
        (cache, first, second, "ring app/1"),
    }


def test_secrets_are_shuffled_among_hooks_of_one_kind():
    notices = [SecretNotice("secret-changed", f"secret:{name * 20}", "", serial=2) for name in "ab"]
    local, view = settled(unit()).local, unit(secrets=SecretsView.of(notices))
    chosen = {next_hook(local, RemoteState(replace(view, faults=shuffled(n)))) for n in range(20)}
    assert {hook.secret for hook in chosen} == {each.uri for each in notices}


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffle_changes_only_which_relation_goes_next(seed):
    chance = random.Random(seed)
    for _ in range(30):
        walk = Walk(unit(faults=shuffled(chance.randrange(1000))))
        for version in range(1, 40):
            disturb(walk, chance, version)
            for _ in range(chance.randrange(2)):
                due, known = list(due_steps(walk.local, walk.remote)), walk.local.relations
                again = next_hook(walk.local, walk.remote)
                step = walk.step()
                assert step == again
                if step and step != due[0]:
                    passed = due[: due.index(step)]
                    assert all(h.relation not in (None, step.relation) for h in passed)
                    assert all((h.relation in known) == (step.relation in known) for h in passed)
                    owed = [
                        h for h in passed if h.relation in known and known[h.relation].just_joined
                    ]
                    assert not owed or known[step.relation].just_joined


def test_a_hold_stops_the_unit_only_when_juju_would_have_nothing_else_to_run():
    walk = Walk(unit(*RELATIONS, faults={1: Fault("hold-hooks", "db-relation-joined")}))
    while not isinstance(next_hook(walk.local, walk.remote), Hold):
        last = walk.step()
    assert last.name == "cache-relation-changed"
    walk.change(faults={})
    assert len(walk.settle()) == 6  # of db and of the peers


def test_a_leader_resigns_even_while_it_is_in_error():
    failed = Failed(Hook("install"), HookFailure("install", "exit status 1"), 1)
    assert next_step(LocalState(), failed, RemoteState(unit(handover=7))) == Resign(7)
