import random
from dataclasses import replace

import pytest

from grigri.agent.unit.hook import Enter, Finish, Hook, Leave, Skip
from grigri.agent.unit.journal import Failed
from grigri.agent.unit.local_state import LocalState, RemoteState, after_hook
from grigri.agent.unit.resolver import next_hook, next_step, takes_new_charm
from grigri.domain.faults import Fault
from grigri.domain.status import HookFailure
from grigri.wire.secrets import SecretNotice, SecretsView
from grigri.wire.view import Resolution
from tests.agent.views import relation, unit


class Walk:
    """Takes the steps that the resolver asks for, as a unit would."""

    def __init__(self, view):
        self.local, self.remote, self.steps = LocalState(), RemoteState(view), []

    def change(self, **fields):
        self.remote = replace(self.remote, unit=replace(self.remote.unit, **fields))

    def change_relation(self, number, **fields):
        relations = self.remote.unit.relations
        if number in relations:
            self.change(relations=relations | {number: replace(relations[number], **fields)})

    def step(self):
        match step := next_hook(self.local, self.remote):
            case None | Finish():
                return None
            case Hook():
                self.local = after_hook(self.local, step, self.remote)
            case Enter(number):
                self.change_relation(number, entered=True)
            case Leave(number):
                self.change_relation(number, entered=False)
                self.local = self.local.without(number)
        self.steps.append(step)
        return step

    def settle(self):
        steps = [step for step, _ in zip(iter(self.step, None), range(200), strict=False)]
        assert len(steps) < 200
        return [
            f"{s.name} {s.remote_unit}".strip() if isinstance(s, Hook) else type(s).__name__
            for s in steps
        ]


def settled(view):
    walk = Walk(view)
    walk.settle()
    return walk


@pytest.mark.parametrize(
    ("leader", "hook"), [(True, "leader-elected"), (False, "leader-settings-changed")]
)
def test_a_unit_starts_in_jujus_order(leader, hook):
    walk = Walk(unit(relation(members={"pg/10": 1, "pg/9": 1}), leader=leader))
    assert walk.settle() == [
        *("install", "Enter", "db-relation-created", hook, "config-changed", "start"),
        *("db-relation-joined pg/9", "db-relation-changed pg/9"),
        *("db-relation-joined pg/10", "db-relation-changed pg/10"),
    ]


@pytest.mark.parametrize(
    ("change", "hooks"),
    [
        ({"config": {"a": 1}}, ["config-changed"]),
        ({"leader": False}, ["leader-settings-changed"]),
        ({"leader_settings": {"a": "b"}}, []),
        ({"relations": {}}, ["db-relation-departed pg/0", "db-relation-broken"]),
        (
            {"life": "dying"},
            ["db-relation-departed pg/0", "db-relation-broken", "Leave", "stop", "remove"],
        ),
    ],
)
def test_a_change_to_the_unit_makes_hooks_due(change, hooks):
    walk = settled(unit(relation(members={"pg/0": 1})))
    walk.change(**change)
    assert walk.settle() == hooks


@pytest.mark.parametrize(
    ("change", "hooks"),
    [
        ({"address": "10.0.0.9"}, ["config-changed"]),
        ({"boot": "another"}, ["start"]),
    ],
)
def test_a_change_to_the_machine_makes_hooks_due(change, hooks):
    walk = settled(unit())
    walk.remote = replace(walk.remote, **change)
    assert walk.settle() == hooks


@pytest.mark.parametrize(
    ("change", "hooks"),
    [
        ({"members": {"pg/0": 2}}, ["db-relation-changed pg/0"]),
        ({"members": {}}, ["db-relation-departed pg/0"]),
        ({"remote_application_version": 3}, ["db-relation-changed"]),
        ({"own_version": 3, "own_application_version": 3}, []),
        ({"life": "dying"}, ["db-relation-departed pg/0", "db-relation-broken", "Leave"]),
    ],
)
def test_a_change_to_a_relation_makes_hooks_due(change, hooks):
    walk = settled(unit(relation(members={"pg/0": 1})))
    walk.change_relation(1, **change)
    assert walk.settle() == hooks


@pytest.mark.parametrize("successor", [0, 9])
def test_a_relation_that_has_vanished_is_broken_before_its_successor_is_created(successor):
    walk = settled(unit(relation(5, members={"pg/0": 1})))
    walk.change(relations={successor: relation(successor, members={"pg/0": 1}, entered=True)})
    assert walk.settle() == [
        *("db-relation-departed pg/0", "db-relation-broken", "db-relation-created"),
        *("db-relation-joined pg/0", "db-relation-changed pg/0"),
    ]


def test_a_dying_peer_departs_itself_and_leaves_only_after_remove():
    walk = settled(unit(relation(name="ring", role="peer", members={"app/1": 1})))
    walk.change(life="dying")
    assert next_hook(walk.local, walk.remote).departing_unit == "app/0"
    assert walk.settle() == ["ring-relation-departed app/1", "stop", "remove", "Leave"]


def test_a_dying_unit_breaks_its_other_relations_while_it_still_sees_its_peers():
    peers = relation(0, "ring", "peer", members={"app/1": 1})
    walk = settled(unit(peers, relation(members={"pg/0": 1})))
    walk.change(life="dying")
    assert [step for step in walk.settle() if "relation" in step] == [
        *("db-relation-departed pg/0", "db-relation-broken"),
        "ring-relation-departed app/1",
    ]


def test_the_implicit_endpoint_enters_and_leaves_without_hooks():
    walk = settled(unit())
    walk.change(relations={1: relation(name="juju-info", role="provider", members={"pg/0": 1})})
    assert walk.settle() == ["Enter"]
    walk.change_relation(1, life="dying")
    assert walk.settle() == ["Leave"]


def test_a_unit_that_was_never_installed_goes_without_hooks():
    assert next_hook(LocalState(), RemoteState(unit(relation(), life="dying"))) == Finish()


def disturb(walk, chance, version):
    view = walk.remote.unit
    number = chance.choice([*view.relations, version])
    if number == version:
        added = relation(number, role=chance.choice(["requirer", "peer"]))
        walk.change(relations=view.relations | {number: added})
        return
    members, member = view.relations[number].members, f"pg/{chance.randrange(3)}"
    change = chance.choice(
        [{"members": members | {member: version}}] * 6
        + [{"members": {name: v for name, v in members.items() if name != member}}] * 2
        + [{"remote_application_version": version}, {"life": "dying"}]
    )
    walk.change_relation(number, **change)
    if chance.random() < 0.05:
        walk.change(relations={n: r for n, r in view.relations.items() if n != number})
    if chance.random() < 0.1:
        walk.change(leader=not view.leader, config={"version": version})


def check_relation(hooks, peer):
    assert [hook.kind for hook in hooks].count("relation-created") == 1
    assert hooks[0].kind == "relation-created"
    assert [h for h in hooks if h.kind == "relation-broken"] == ([] if peer else hooks[-1:])
    members = set()
    for hook, following in zip(hooks, [*hooks[1:], None], strict=True):
        if hook.kind == "relation-joined":
            assert hook.remote_unit not in members
            assert following == replace(hook, kind="relation-changed")
            members.add(hook.remote_unit)
        elif hook.remote_unit:
            assert hook.remote_unit in members
            if hook.kind == "relation-departed":
                members.remove(hook.remote_unit)
    assert not members


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.slow
def test_the_order_holds_however_the_model_changes_between_hooks(seed, shuffled):
    chance = random.Random(seed)
    for _ in range(60):
        faults = {1: Fault("shuffle-hooks", seed=chance.randrange(1000))} if shuffled else {}
        walk, peers = Walk(unit(faults=faults)), set()
        for version in range(1, chance.randrange(60)):
            disturb(walk, chance, version)
            for _ in range(chance.randrange(3)):
                walk.step()
                peers |= {number for number, local in walk.local.relations.items() if local.peer}
        walk.change(life="dying")
        walk.settle()

        hooks = [step for step in walk.steps if isinstance(step, Hook)]
        kinds = [hook.kind for hook in hooks]
        life = [kind for kind in kinds if kind in ("install", "start", "stop", "remove")]
        assert life in ([], ["install", "remove"], ["install", "start", "stop", "remove"])
        assert (kinds[:1], kinds[-1:]) == (life[:1], life[-1:])
        if "relation-joined" in kinds:
            assert kinds.index("config-changed") < kinds.index("start")
            assert kinds.index("start") < kinds.index("relation-joined")
        for number in {hook.relation for hook in hooks} - {None}:
            check_relation([hook for hook in hooks if hook.relation == number], number in peers)
        assert not any(each.entered for each in walk.remote.unit.relations.values())


@pytest.mark.parametrize(
    ("interrupted", "changes", "hooks"),
    [
        ("config-changed", {"config": {"a": 1}}, ["config-changed", "start"]),
        ("update-status", {"config": {"a": 1}}, ["update-status", "start", "config-changed"]),
        ("start", {}, ["start"]),
        ("leader-elected", {"leader": True}, ["leader-elected", "start"]),
        ("leader-elected", {}, ["start"]),  # another unit took over during the reboot
    ],
)
def test_a_hook_that_a_reboot_interrupted_runs_before_start(interrupted, changes, hooks):
    walk = settled(unit(leader=False))
    walk.change(**changes)
    walk.local = replace(walk.local, interrupted=Hook(interrupted))
    walk.remote = replace(walk.remote, boot="next")
    assert walk.settle() == hooks


@pytest.mark.parametrize(("leader", "more"), [(True, []), (False, ["leader-settings-changed"])])
def test_a_follower_hears_of_its_leaders_settings_after_an_upgrade(leader, more):
    walk = settled(unit(leader=leader))
    walk.change(charm=replace(walk.remote.unit.charm, upgrades=1))
    assert walk.settle() == ["upgrade-charm", "config-changed", *more]


START = Hook("start")


@pytest.mark.parametrize(
    ("resolution", "forced", "conditions", "step", "new_files"),
    [
        (None, False, {}, None, False),
        (None, False, {"retry_due": True, "has_charm": False}, START, False),
        (Resolution(7, retry=True), False, {"has_charm": False}, None, False),
        (Resolution(8, retry=True), False, {}, START, False),
        (Resolution(8, retry=True), False, {"has_charm": False}, START, True),
        (Resolution(8, retry=False), False, {"retry_due": True}, Skip(START), False),
        (None, True, {}, None, False),
        (None, True, {"has_charm": False}, START, True),
    ],
)
def test_what_follows_a_failed_hook(resolution, forced, conditions, step, new_files):
    failed = Failed(START, HookFailure("start", "exit status 1"), revision=7)
    view = unit(resolution=resolution, charm=replace(unit().charm, forced=forced))
    remote = RemoteState(view, **conditions)
    assert next_step(LocalState(installed=True), failed, remote) == step
    assert takes_new_charm(step, failed, remote) == new_files


ROTATE = Hook("secret-rotate", secret="secret:key")
OWN_NOTICE = SecretsView.of([SecretNotice("secret-rotate", ROTATE.secret, "", serial=1)])


@pytest.mark.parametrize(
    ("hook", "fields", "is_retried"),
    [
        (Hook("leader-elected"), {"leader": True}, True),
        (Hook("leader-elected"), {"leader": False}, False),
        (ROTATE, {"leader": True}, True),
        (ROTATE, {"leader": False}, False),
        (ROTATE, {"leader": False, "secrets": OWN_NOTICE}, True),
        (START, {"leader": False}, True),
    ],
)
def test_a_failed_hook_of_the_leader_is_not_retried_on_a_follower(hook, fields, is_retried):
    failed = Failed(hook, HookFailure(hook.name, "exit status 1"), revision=7)
    local, remote = LocalState(installed=True, leader=hook == ROTATE), RemoteState(unit(**fields))
    assert next_step(local, failed, remote) is None
    step = next_step(local, failed, replace(remote, retry_due=True))
    assert step == (hook if is_retried else Skip(hook))


def test_skipping_a_failed_upgrade_does_not_skip_a_later_refresh():
    walk = settled(unit())
    walk.change(charm=replace(unit().charm, url="local:app-2", upgrades=2))
    walk.local = after_hook(
        walk.local, Hook("upgrade-charm"), replace(walk.remote, has_charm=False)
    )
    assert walk.settle() == ["config-changed", "upgrade-charm", "config-changed"]
