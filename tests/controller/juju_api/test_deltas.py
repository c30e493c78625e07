"""What a watcher is told between two looks at a simulated model."""

import pytest

from grigri.controller.juju_api.formats.deltas import WatchedState
from grigri.controller.juju_api.formats.full_status import full_status
from grigri.domain.charm import CharmMeta, Endpoint
from grigri.wire.annotations import SetAnnotations
from grigri.wire.applications import (
    AddUnits,
    Integrate,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
)
from grigri.wire.changes import ReadChanges
from grigri.wire.machines import AddMachines
from grigri.wire.offers import SuspendRelations
from grigri.wire.snapshot import ReadSnapshot
from grigri.wire.tasks import Exec
from tests.support.two_models import relate_db_to_web
from tests.support.world import DB, SIDECAR, WEB


@pytest.fixture
def first(world):
    world.deploy(CharmMeta("web"))
    world.settle()
    return WatchedState(world.call(ReadChanges()))


def told_since(world, old):
    new = WatchedState(world.call(ReadChanges(old.changes.bookmark)))
    return [batch.deltas for batch in new.batches_since(old)]


def named(deltas):
    return [(kind, verb, each.get("name", each.get("id"))) for kind, verb, each in deltas]


def test_an_entity_comes_after_those_that_it_refers_to_and_goes_before_them(first):
    [batch] = first.batches_since(None)
    kinds = ["model", "charm", "machine", "application", "unit"]
    assert [kind for kind, _, _ in batch.deltas] == kinds
    assert [kind for kind, _, _ in first.last_deltas()] == kinds[::-1]


def test_a_watcher_is_told_what_the_queries_of_wait_for_read(world, first):
    world.deploy(SIDECAR)
    world.call(Integrate("web", "sidecar"))
    world.settle()
    [batch] = WatchedState(world.call(ReadChanges())).batches_since(None)
    told = {(kind, e.get("name") or e.get("id")): e for kind, _, e in batch.deltas}
    assert told["model", "default"]["is-controller"] is False
    assert told["machine", "0"]["supported-containers"] == ["lxd", "kvm"]
    assert told["unit", "sidecar/0"]["machine-id"] == "0"


def test_a_unit_and_its_machine_are_dead_before_they_are_removed(world, first):
    world.call(RemoveUnits(("web/0",)))
    world.settle()
    deaths, removals = told_since(world, first)
    assert named(deaths) == [("unit", "change", "web/0"), ("machine", "change", "0")]
    assert {each["life"] for _, _, each in deaths} == {"dead"}
    assert named(removals)[:2] == [("unit", "remove", "web/0"), ("machine", "remove", "0")]


def test_nothing_is_told_twice(world, first):
    assert told_since(world, first) == []


def test_a_unit_and_a_machine_that_came_and_went_are_told_of(world, first):
    world.call(AddUnits("web"))
    world.settle()
    world.call(RemoveUnits(("web/1",)))
    world.settle()
    [deltas] = told_since(world, first)
    assert named(deltas)[:2] == [("unit", "remove", "web/1"), ("machine", "remove", "1")]


def test_an_application_that_came_and_went_is_told_of(world, first):
    world.deploy(CharmMeta("brief"))
    world.call(RemoveApplications(("brief",)))
    world.settle()
    [deltas] = told_since(world, first)
    assert ("application", "remove", "brief") in named(deltas)


def test_an_application_with_no_units_that_came_and_went_is_told_of(world, first):
    world.deploy(CharmMeta("brief"), num_units=0)
    world.call(RemoveApplications(("brief",)))
    world.settle()
    [deltas] = told_since(world, first)
    assert named(deltas) == [("application", "remove", "brief")]


def test_a_relation_that_came_and_went_is_alive_first(world):
    world.deploy(DB, num_units=0)
    world.deploy(WEB, num_units=0)
    before = WatchedState(world.call(ReadChanges()))
    world.call(Integrate("web", "db"))
    world.call(RemoveRelation(("web", "db")))
    world.settle()
    [(_, came, relation)], [(_, went, same)] = told_since(world, before)
    assert (came, went, relation["id"]) == ("change", "remove", same["id"])
    ends = [(end["application-name"], end["relation"]["role"]) for end in relation["endpoints"]]
    assert ends == [("web", "requirer"), ("db", "provider")]


def test_a_relation_that_came_and_went_with_its_application_is_only_removed(world, first):
    world.deploy(DB, num_units=0)
    world.call(RemoveApplications(("db",)))
    world.settle()
    [deltas] = told_since(world, first)
    assert named(deltas) == [("relation", "remove", 0), ("application", "remove", "db")]


def test_an_action_that_ended_between_two_looks_is_pending_first(world, first):
    world.call(Exec("true", units=("web/0",)))
    world.call(RemoveUnits(("web/0",), force=True))
    world.settle()
    *_, [pending], [ended] = (
        [each["status"] for kind, _, each in deltas if kind == "action"]
        for deltas in told_since(world, first)
    )
    assert pending == "pending"
    assert ended in ("completed", "failed", "cancelled", "aborted")


def test_a_selector_narrows_the_full_status(world, first):
    world.deploy(CharmMeta("db"))
    status = full_status(world.call(ReadSnapshot(("db",))))
    assert (list(status["applications"]), list(status["machines"])) == (["db"], ["1"])


def test_annotations_are_told_by_their_tags(world, first):
    world.call(SetAnnotations("unit", {"owner": "ops"}, "web/0"))
    [[(kind, _, told)]] = told_since(world, first)
    assert (kind, told["tag"], told["annotations"]) == (
        "annotation",
        "unit-web-0",
        {"owner": "ops"},
    )


def test_the_full_status_nests_containers_and_subordinates(world, first):
    host = Endpoint("host", "requirer", "juju-info", "container")
    world.deploy(CharmMeta("logs", subordinate=True, endpoints={"host": host}))
    world.call(Integrate("web", "logs"))
    world.call(AddMachines(placement="lxd:0"))
    world.settle()
    status = full_status(world.call(ReadSnapshot()))
    web, logs = status["applications"]["web"], status["applications"]["logs"]
    assert list(status["machines"]["0"]["containers"]) == ["0/lxd/0"]
    assert list(web["units"]["web/0"]["subordinates"]) == ["logs/0"]
    assert (logs["subordinate-to"], logs["units"]) == (["web"], {})
    for selector in ("logs", "logs/0", "web", "0/lxd/0"):
        assert "0" in full_status(world.call(ReadSnapshot((selector,))))["machines"]


def test_the_full_status_agrees_with_the_command_line_on_relations_and_spaces(world):
    relate_db_to_web(world)
    [offered] = (each for each in world.status()["relations"] if each["type"] == "regular")
    world.call(SuspendRelations((offered["id"],), "unpaid"))
    status = full_status(world.call(ReadSnapshot()))
    states = {each["id"]: each["status"]["status"] for each in status["relations"]}
    assert states == {each["id"]: each["status"] for each in world.status()["relations"]}
    assert states[offered["id"]] == "suspending"
    interfaces = status["machines"]["0"]["network-interfaces"]
    assert [each["space"] for each in interfaces.values()] == ["alpha"]
