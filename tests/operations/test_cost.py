"""Cost by size, counted and not timed: statements, rows, wake-ups and the steps that SQLite takes.

The steps show what the others cannot: a query that gives one row, and reads a table to find it.
"""

from collections import Counter
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa

from grigri.controller.auth.authentication import AgentCaller
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.network import NetworkInterface
from grigri.operations.agents.reports import ask_units_to_report
from grigri.store.database import sqlite_url
from grigri.wire.agent import ReportMachine, ReportUnits, UnitProgress, Watch
from grigri.wire.applications import AddUnits, RemoveApplications, SetConfig
from grigri.wire.machines import AddMachines
from tests.support.simulated_volumes import KEEPER
from tests.support.world import PLAIN, World

SMALL, LARGE = 20, 200


class MeteredModel:
    """Five units of `many` on each machine, and `one` on the first."""

    def __init__(self, folder, units):
        self.world = world = World(sqlite_url(folder / f"{units}.db"))
        self.machines = [str(number) for number in range(units // 5)]
        self.costs, self._meter, self._watches, self._woken = {}, Counter(), {}, set()
        world.database.feed.listen(self._note_change)
        sa.event.listen(world.database.engine, "connect", self._count_steps)
        world.database.engine.dispose()

    def _note_change(self, change):
        self._woken |= change.machines
        self._meter["wake-ups"] += len(change.machines)

    def _count_steps(self, connection, _record):
        def count():
            self._meter["steps"] += 1

        connection.set_progress_handler(count, 1)

    @contextmanager
    def measuring(self, name):
        query_stats = self.world.database.query_stats
        self._meter.clear()
        statements, rows = query_stats.statements, query_stats.rows
        yield
        counted = {
            "statements": query_stats.statements - statements,
            "rows": query_stats.rows - rows,
        }
        self.costs[name] = {**self._meter, **counted}

    def call(self, machine, request):
        return self.world.call(request, caller=AgentCaller(self.world.uuid, machine, enrolled=True))

    def boot(self):
        while self.world.run_jobs():
            pass
        for machine in self.machines:
            interface = NetworkInterface("02:00:00:00:00:01", (f"10.1.0.{machine}/16",))
            self.call(machine, ReportMachine("host", DEFAULT_BASE, {"eth0": interface}))

    def settle(self):
        """Each agent that was woken reads its news and reports."""
        while self._woken:
            machine = self._woken.pop()
            view = self.call(machine, self._watches.get(machine, Watch()))
            self._watches[machine] = Watch(view.revision, agent_digest=view.agent_digest)
            idle = UnitProgress("idle", view.revision, started=True)
            self.call(machine, ReportUnits(dict.fromkeys(view.units, idle)))
        assert not self.world.progress().pending

    def live(self):
        world = self.world
        with self.measuring("machines"):
            world.call(AddMachines(count=len(self.machines)))
            self.boot()
        with self.measuring("deploy"):
            world.deploy(PLAIN, name="many", num_units=5 * len(self.machines), to=self.machines * 5)
            self.settle()
        world.deploy(PLAIN, name="one", to=("0",))
        self.settle()
        with self.measuring("status"):
            world.status()
        with self.measuring("config"):
            world.call(SetConfig("many", {"size": 2}))
            self.settle()
        with self.measuring("restart"):
            with world.engine.model(world.uuid, writes=True) as model:
                ask_units_to_report(model)
            self.settle()
        world.call(SetConfig("many", {"size": 3}))
        with self.measuring("wait"):
            assert world.progress().pending
        self.settle()
        with self.measuring("one unit's config"):
            world.call(SetConfig("one", {"size": 2}))
            self.settle()
        with self.measuring("one more unit"):
            world.call(AddUnits("many", to=("1",)))
            self.settle()
        with self.measuring("a held poll"):
            self.call("1", self._watches["1"])
        with self.measuring("removal"):
            world.call(RemoveApplications(("many",), force=True, no_wait=True))
        return self.costs


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    def at(units):
        model = MeteredModel(tmp_path_factory.mktemp("cost"), units)
        with closing(model.world.database):
            return model.live()

    return at(SMALL), at(LARGE)


@pytest.mark.parametrize("work", ["machines", "deploy", "status", "config", "restart", "removal"])
def test_ten_times_the_units_cost_at_most_twelve_times_as_much(costs, work):
    small, large = (each[work] for each in costs)
    assert small["statements"] and small["steps"]
    assert all(large[meter] <= 12 * small[meter] for meter in large), (small, large)


@pytest.mark.parametrize("work", ["one unit's config", "one more unit", "a held poll"])
def test_work_on_one_unit_costs_the_same_at_every_size(costs, work):
    small, large = (each[work] for each in costs)
    assert large == pytest.approx(small, rel=0.02)
    assert large.get("wake-ups", 0) <= 1


def test_wait_reads_no_more_unsettled_units_than_it_can_name(costs):
    small, large = (each["wait"] for each in costs)
    assert large["rows"] <= 2 * small["rows"] and large["steps"] <= 2 * small["steps"]


def test_status_takes_no_more_statements_in_a_large_model(costs):
    small, large = (each["status"]["statements"] for each in costs)
    assert large == small


def test_status_takes_no_statement_for_each_storage(world):
    def statements():
        before = world.database.query_stats.statements
        assert world.status()["storage"]
        return world.database.query_stats.statements - before

    world.deploy(KEEPER)
    with_one = statements()
    world.call(AddUnits("keeper", 5))
    assert statements() == with_one
