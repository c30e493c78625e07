import pytest

from grigri.store.migrations import migrate
from grigri.wire.agent import Watch
from grigri.wire.applications import (
    AddUnits,
    Deploy,
    Integrate,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
)
from tests.support.old_stores import downgrade
from tests.support.world import DB, PLAIN, SIDECAR


@pytest.fixture
def attached(world):
    world.deploy(PLAIN, num_units=2)
    world.deploy(SIDECAR)
    world.call(Integrate("sidecar", "plain"))
    world.settle()
    return world


def families(world, application="plain"):
    units = world.status()["applications"][application].get("units", {})
    return {name: list(unit.get("subordinates", ())) for name, unit in units.items()}


def joined(world, unit):
    return [hook.remote_unit for hook in world.hooks[unit] if hook.kind == "relation-joined"]


def test_each_principal_gets_one_subordinate_that_sees_only_it(attached):
    assert families(attached) == {"plain/0": ["sidecar/0"], "plain/1": ["sidecar/1"]}
    assert (joined(attached, "sidecar/1"), joined(attached, "plain/1")) == (["plain/1"], [])
    sidecar = attached.status()["applications"]["sidecar"]
    assert (sidecar["subordinate-to"], "units" in sidecar) == (["plain"], False)
    assert len(attached.machine_ids()) == 2


def test_a_subordinate_has_no_part_in_another_principals_relation(attached):
    attached.deploy(DB)
    attached.call(Integrate("sidecar", "db"))
    attached.settle()
    assert families(attached, "db") == {"db/0": ["sidecar/2"]}
    assert attached.hook_names("sidecar/0").count("host-relation-created") == 1
    attached.call(RemoveRelation(("sidecar", "plain")))
    attached.settle()
    assert families(attached) == {"plain/0": [], "plain/1": []}
    assert families(attached, "db") == {"db/0": ["sidecar/2"]}


def test_a_subordinate_stops_and_goes_with_its_principal(attached):
    attached.call(RemoveUnits(("plain/0",)))
    attached.settle()
    assert attached.hook_names("sidecar/0")[-3:] == ["host-relation-broken", "stop", "remove"]
    assert attached.machine_ids() == ["1"]


def test_a_principal_waits_for_a_subordinate_in_error_unless_forced(attached):
    attached.failing_hooks.add(("sidecar/0", "stop"))
    attached.call(RemoveUnits(("plain/0",)))
    attached.settle()
    assert families(attached)["plain/0"] == ["sidecar/0"]
    attached.call(RemoveUnits(("plain/0",), force=True))
    attached.settle()
    assert list(families(attached)) == ["plain/1"]


def test_removing_the_subordinate_leaves_the_principals(attached):
    attached.call(RemoveApplications(("sidecar",)))
    attached.settle()
    assert families(attached) == {"plain/0": [], "plain/1": []}
    assert list(attached.status()["applications"]) == ["plain"]


def test_a_subordinate_is_never_placed_scaled_or_removed_by_itself(attached):
    assert "subordinate" in attached.refusal(AddUnits("sidecar"))
    assert "plain/0" in attached.refusal(RemoveUnits(("sidecar/0",)))
    assert "--to" in attached.refusal(Deploy(attached.upload(SIDECAR), "other", to=("0",)))


@pytest.mark.slow
def test_after_an_upgrade_a_subordinate_is_still_only_in_its_own_principals_relation(attached):
    attached.deploy(DB)
    attached.call(Integrate("sidecar", "db"))
    attached.settle()
    views = [agent.call(Watch()).units for agent in attached.agents.values()]
    downgrade(attached.database, "0002")
    migrate(attached.database)
    assert [agent.call(Watch()).units for agent in attached.agents.values()] == views
    assert [len(each[name].relations) for each in views for name in each if "side" in name] == [
        1
    ] * 3
