"""What idle agents cost the store."""

from functools import partial

from grigri.controller.api.heartbeats import record_heartbeats
from grigri.store.records.jobs import Job
from grigri.wire.machines import AddMachines
from tests.support.work import cost_of


def test_the_heartbeats_of_many_machines_take_as_many_statements_as_those_of_one(world):
    def statements(agents):
        record = partial(record_heartbeats, world.engine, world.uuid, set(agents))
        assert not record()
        return cost_of(world, record)["statements"]

    world.call(AddMachines(count=40))
    world.settle()
    agents = [agent.caller for agent in world.agents.values()]
    assert statements(agents) == statements(agents[:1]) <= 4


def test_a_machine_that_has_started_leaves_no_job_for_a_restart_to_run(world):
    def jobs():
        with world.engine.model(world.uuid) as model:
            return model.count(Job, kind="provision")

    world.boots = False
    world.call(AddMachines(count=3))
    world.settle()
    assert jobs() == 3
    world.boots = True
    world.settle()
    assert jobs() == 0
