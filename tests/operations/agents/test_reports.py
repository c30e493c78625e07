"""What users see of an agent's reports."""

from grigri.domain.status import HookFailure
from grigri.wire.agent import Activity, ReportUnits, UnitProgress
from grigri.wire.applications import Integrate
from grigri.wire.details import ShowStatusLog, ShowUnit, UnitData
from grigri.wire.hooks import SetLeaderSettings, SetStatus
from tests.support.world import DB, PLAIN, WEB

UPDATING = "running update-status hook"


def begin_update_status(world):
    agent = world.agent("0")
    progress = UnitProgress("idle", agent.view.revision, UPDATING, started=True)
    agent.call(ReportUnits({"plain/0": progress}))


def test_update_status_shows_neither_in_status_nor_in_history(world):
    world.deploy(PLAIN)
    world.advance(10)
    history = ShowStatusLog("plain/0", ("juju-unit",))
    before = world.unit("plain/0")["juju-status"], world.call(history)
    begin_update_status(world)
    assert (world.unit("plain/0")["juju-status"], world.call(history)) == before


def test_a_change_that_waits_behind_update_status_names_that_hook(world):
    world.deploy(PLAIN)
    world.settle()
    begin_update_status(world)
    world.agent("0").call(SetLeaderSettings("plain/0", {"a": "b"}))
    status = world.unit("plain/0")["juju-status"]
    assert (status["current"], status["message"]) == ("executing", UPDATING)


def test_a_failed_relation_hook_names_the_other_endpoint_unless_it_is_a_peers(world):
    world.failing_hooks = {("web/0", "data-relation-created"), ("db/0", "ring-relation-created")}
    world.deploy(DB)
    world.deploy(WEB)
    world.call(Integrate("db", "web"))
    world.settle()
    web, db = (world.unit(name)["workload-status"]["message"] for name in ("web/0", "db/0"))
    assert web == 'hook failed: "data-relation-created" for db:sql'
    assert db == 'hook failed: "ring-relation-created"'


def report(world, state, began, **fields):
    agent = world.agent("0")
    progress = UnitProgress(state, agent.view.revision + 1, started=True, **fields)
    activities = [Activity(f"running {name} hook", age) for name, age in began.items()]
    agent.call(ReportUnits({"plain/0": progress}, began={"plain/0": activities}))


def history_since(world, start):
    events = world.call(ShowStatusLog("plain/0", ("juju-unit", "workload"), after=start))
    return [(each.since - start, each.message or each.state) for each in events]


def test_quick_hooks_are_in_the_history_once_and_in_the_order_in_which_they_ran(world):
    world.deploy(PLAIN)
    world.settle()
    start = world.now + 1
    world.now += 2
    world.agent("0").call(SetStatus("plain/0", "active", "ready"))
    world.now += 2
    for _sent_again in range(2):
        report(world, "idle", {"config-changed": 3, "start": 1})
    assert history_since(world, start) == [
        (0, "running config-changed hook"),
        (1, "ready"),
        (2, "running start hook"),
        (3, "idle"),
    ]


def test_a_hook_that_is_still_running_is_in_the_history_once(world):
    world.deploy(PLAIN)
    world.advance(5)
    start = world.now - 1
    report(world, "executing", {"start": 1}, message="running start hook")
    report(world, "idle", {})
    assert history_since(world, start) == [(0, "running start hook"), (1, "idle")]


def test_each_quick_retry_of_a_failed_hook_is_in_the_history(world):
    world.deploy(PLAIN)
    world.advance(5)
    for _ in range(2):
        report(world, "executing", {"start": 0}, message="running start hook")
        for _sent_again in range(2):
            report(world, "error", {}, failure=HookFailure("start", "exit status 1"))
    attempt = [(0, "running start hook"), (0, 'hook failed: "start"')]
    assert history_since(world, world.now) == attempt * 2


def test_a_related_unit_that_has_yet_to_join_is_shown_out_of_scope(world):
    world.deploy(WEB)
    world.settle()
    world.boots = False
    world.deploy(DB)
    world.call(Integrate("db", "web"))
    world.settle()
    [relation] = world.call(ShowUnit("web/0")).relations
    assert relation.related_units == {"db/0": UnitData(False, {})}
