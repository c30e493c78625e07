"""What users see of an agent's reports."""

from grigri.wire.agent import ReportUnits, UnitProgress
from grigri.wire.applications import Integrate
from grigri.wire.details import ShowStatusLog
from grigri.wire.hooks import SetLeaderSettings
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
