from grigri.wire.applications import Integrate
from grigri.wire.hooks import GetGoalState
from tests.support.two_models import relate_db_to_web
from tests.support.world import PLAIN, SIDECAR


def related(world, unit):
    agent = next(each for each in world.agents.values() if unit in each.view.units)
    relations = agent.call(GetGoalState(unit)).relations
    return {endpoint: sorted(goals) for endpoint, goals in relations.items()}


def test_a_principal_expects_only_its_own_subordinate(world):
    world.deploy(PLAIN, num_units=2)
    world.deploy(SIDECAR)
    world.call(Integrate("sidecar", "plain"))
    world.settle()
    assert related(world, "plain/1") == {"juju-info": ["sidecar", "sidecar/1"]}


def test_a_unit_that_has_started_and_set_no_status_is_unknown(world):
    world.deploy(PLAIN)
    world.settle()
    goals = world.agent("0").call(GetGoalState("plain/0"))
    assert goals.units["plain/0"].status == "unknown"


def test_an_offer_goes_by_its_url(world):
    relate_db_to_web(world)
    assert related(world, "web/0") == {"data": ["admin/default.db"]}


def test_an_offers_consumer_is_left_out(world):
    relate_db_to_web(world)
    assert related(world, "db/0") == {}
