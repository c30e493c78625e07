"""The real agent, under a stand-in controller that goes back in time."""

from dataclasses import replace

import pytest

from grigri.domain.errors import Outdated
from grigri.wire.hooks import CommitHook
from grigri.wire.secrets import SecretNotice, SecretsView
from tests.agent.unit.test_hooks import START_UP, resolve
from tests.agent.views import relation
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


def restore(machine, **changes):
    """Returns the hooks that follow."""
    before = len(machine.hooks("app/0"))
    with machine.changed:
        machine.sequences.clear()
        machine.update(restored=machine.view.revision + 1)
        machine.update_unit("app/0", **changes)
    machine.settled("app/0")
    return machine.hooks("app/0")[before:]


def charm(machine, word, url):
    return machine.publish({"dispatch": f"#!/bin/sh\necho {word}-$JUJU_HOOK_NAME >> ../hooks"}, url)


def test_a_charm_that_has_the_url_and_count_of_a_forgotten_one_is_taken(machine):
    machine.deploy("app/0")
    machine.settled("app/0")
    for number in (1, 2):
        refreshed = charm(machine, f"v{number}", f"local:app-{number}")
        machine.update_unit("app/0", charm=replace(refreshed, upgrades=number))
        machine.settled("app/0")
    third = replace(charm(machine, "v3", "local:app-2"), upgrades=2)
    assert restore(machine, charm=third) == ["v3-upgrade-charm", "v3-config-changed"]
    assert [each.stem for each in machine.layout.archives.iterdir()] == [third.digest]


def test_ten_refreshes_leave_one_archive_as_one_does(machine):
    machine.deploy("app/0")
    machine.settled("app/0")
    for number in range(1, 11):
        refreshed = charm(machine, f"v{number}", f"local:app-{number}")
        machine.update_unit("app/0", charm=replace(refreshed, upgrades=number))
        machine.settled("app/0")
        assert [each.stem for each in machine.layout.archives.iterdir()] == [refreshed.digest]


def test_a_failure_outlasts_a_restore_and_is_resolved_with_the_charm_of_now(machine):
    machine.deploy("app/0", "[ $hook = start ] && exit 1")
    assert machine.settled("app/0").failure
    assert restore(machine, charm=charm(machine, "v3", "local:app-0")) == []
    resolve(machine, "app/0", retry=True)
    assert machine.settled("app/0").state == "idle"
    assert machine.hooks("app/0")[-3:] == ["v3-start", "v3-upgrade-charm", "v3-config-changed"]


def test_a_forgotten_relation_is_broken_before_one_with_its_id_begins(machine):
    script = "[ $hook = db-relation-broken ] && relation-set --app stale=yes"
    machine.deploy("app/0", script, relations={1: relation(members={"pg/0": 1})})
    machine.settled("app/0")
    hooks = restore(machine, relations={1: relation(members={"pg/0": 1})})
    kinds = ("departed", "broken", "created", "joined", "changed")
    assert hooks == [f"db-relation-{kind}" for kind in kinds]
    assert machine.bags == {}
    assert restore(machine) == []


def test_a_new_unit_with_a_forgotten_ones_name_starts_afresh(machine):
    machine.deploy("app/0", "echo $hook >> ../own", created=1)
    machine.settled("app/0")
    restore(machine, created=50)
    assert machine.hooks("app/0") == START_UP
    (kept,) = machine.layout.forgotten_units.glob("unit-app-0-*/own")
    assert kept.read_text().split() == START_UP


def test_a_secrets_revision_is_heard_of_again(machine):
    notice = SecretNotice("secret-changed", "secret:a", "", serial=2)
    machine.deploy("app/0", secrets=SecretsView((notice,)))
    machine.settled("app/0")
    assert restore(machine) == ["secret-changed"]


def test_a_hook_whose_writes_are_of_another_history_runs_again(machine):
    machine.refusals[CommitHook] = Outdated("it has been restored")
    machine.deploy("app/0", "[ $hook = start ] && state-set a=b")
    eventually(lambda: machine.sent(CommitHook))
    machine.refusals.clear()
    assert restore(machine) == ["start"]
    assert [each.history for each in machine.sent(CommitHook)] == [0, machine.view.restored]
    assert machine.state["app/0"] == {"a": "b"}


@pytest.mark.parametrize(
    ("change", "undone", "hooks"),
    [
        ({"config": {"a": "new"}}, {"config": {}}, ["config-changed"]),
        ({"life": "dying"}, {"life": "alive"}, ["start"]),
        ({"relations": {1: relation()}}, {"relations": {}}, ["db-relation-broken"]),
    ],
)
def test_a_hook_whose_cause_is_undone_while_it_runs_is_undone_too(machine, change, undone, hooks):
    machine.deploy("app/0", "[ -e ../writes ] && rm ../writes && state-set a=b")
    machine.settled("app/0")
    (machine.layout.unit("app/0").home / "writes").touch()
    machine.refusals[CommitHook] = Outdated("it has been restored")
    machine.update_unit("app/0", **change)
    eventually(lambda: machine.sent(CommitHook))
    assert restore(machine, **undone) == hooks


@pytest.mark.parametrize("failing", ["stop", "remove"])
def test_a_unit_that_was_being_removed_starts_again(machine, failing):
    machine.deploy("app/0", f"[ $hook = {failing} ] && exit 1")
    machine.settled("app/0")
    machine.update_unit("app/0", life="dying")
    assert machine.settled("app/0").failure
    assert restore(machine, life="alive") == ["start"]


@pytest.mark.parametrize("receiver", ["0", "app/0"])
def test_a_task_with_the_id_of_a_forgotten_one_is_run(machine, receiver):
    machine.deploy("app/0")
    machine.settled("app/0")
    began = machine.root / "began"
    number = machine.enqueue(receiver, f"touch {began}; sleep 600")
    eventually(began.exists)
    with machine.changed:
        history = machine.view.revision + 1
        parameters = {"command": "echo new"}
        task = replace(machine.view.tasks[0], parameters=parameters, history=history)
        machine.update(restored=history, tasks=(task,))
    assert machine.end_of(number).results["stdout"] == "new\n"
