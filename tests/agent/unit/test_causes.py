from dataclasses import replace
from typing import get_args

import pytest

from grigri.agent.unit.causes import HookCauses
from grigri.agent.unit.hook import Hook, HookKind
from grigri.agent.unit.journal import Failed
from grigri.agent.unit.local_state import LocalState, RemoteState, after_hook
from grigri.agent.unit.resolver import next_hook
from grigri.domain.status import HookFailure
from grigri.wire.view import Resolution
from tests.agent.views import relation, unit


class Unit:
    """Runs what the resolver finds due, and gives each hook's cause."""

    def __init__(self):
        self.local, self.causes = LocalState(), HookCauses()

    def settle(self, view, **remote):
        state, ran = RemoteState(view, **remote), []
        while isinstance(hook := next_hook(self.local, state), Hook):
            ran.append(f"{hook.name}: {self.causes.of(hook, self.local, None, state)}")
            self.local = after_hook(self.local, hook, state)
        return ran


@pytest.fixture
def started():
    one = Unit()
    assert one.settle(unit()) == [
        "install: new unit",
        "leader-elected: became the leader",
        "config-changed: new unit",
        "start: new unit",
    ]
    return one


def test_changed_settings_are_named_without_their_values(started):
    view = unit(config={"port": 80, "word": "hush"})
    assert started.settle(view) == ["config-changed: config changed: port, word"]
    view = unit(config={"port": 80, "word": "quiet"}, trusted=True)
    assert started.settle(view) == ["config-changed: config changed: (trust), word"]
    view = replace(view, config={f"k{n:02}": n for n in range(20)})
    assert started.settle(view)[0].endswith("k08, k09 and 12 more")


def test_a_new_agent_names_keys_only_if_it_has_seen_the_old_settings(started):
    started.causes = HookCauses()
    assert started.settle(unit(config={"a": 1})) == ["config-changed: config changed"]
    started.causes = HookCauses()
    started.causes.remember(started.local, RemoteState(unit(config={"a": 1})))
    assert started.settle(unit(config={"a": 2})) == ["config-changed: config changed: a"]


def test_leadership_and_a_reboot(started):
    assert started.settle(unit(leader=False)) == ["leader-settings-changed: no longer the leader"]
    assert started.settle(unit(leader=False, leader_settings={"seed": "x"}), boot="next") == [
        "start: reboot",
        "leader-settings-changed: leader settings changed: seed",
    ]


def test_a_relation_from_start_to_end(started):
    def related(**fields):
        return started.settle(unit(relation(entered=True, **fields)))

    assert related(members={"pg/0": 1, "pg/1": 1})[:3] == [
        "db-relation-created: related to pg",
        "db-relation-joined: pg/0 joined",
        "db-relation-changed: pg/0 joined",
    ]
    assert sorted(related(members={"pg/1": 2}, remote_application_version=2)) == [
        "db-relation-changed: application data of pg changed",
        "db-relation-changed: data of pg/1 changed",
        "db-relation-departed: pg/0 left",
    ]
    assert related(life="dying") == [
        "db-relation-departed: relation to pg ended, with pg/1",
        "db-relation-broken: relation to pg ended",
    ]


def test_a_retry_says_who_asked_for_it():
    hook = Hook("install")
    failed = Failed(hook, HookFailure("install", "exit status 1"), 5, attempts=2)
    remotes = RemoteState(unit(), retry_due=True), RemoteState(unit(resolution=Resolution(6, True)))
    causes = [HookCauses().of(hook, LocalState(), failed, remote) for remote in remotes]
    assert causes == ["automatic retry 2", "retry by resolved"]


@pytest.mark.parametrize("kind", get_args(HookKind))
def test_every_kind_of_hook_has_a_cause(kind):
    assert HookCauses().of(Hook(kind), LocalState(), None, RemoteState(unit()))
