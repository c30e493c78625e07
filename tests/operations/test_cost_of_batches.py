"""What many agents cost when they ask at once, counted and not timed."""

import asyncio
from collections import Counter

import pytest
import sqlalchemy as sa

from grigri.controller import queues
from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import AgentCaller
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.names import unit_tag
from grigri.domain.status import HookRun
from grigri.store.database import sqlite_url
from grigri.store.records.applications import Unit, UnitState
from grigri.store.records.logs import LogEntry, StatusEvent
from grigri.wire.agent import Activity, ReportMachine, ReportUnits, UnitProgress, Watch
from grigri.wire.applications import SetConfig
from grigri.wire.hooks import CommitHook, HookWrites, SetStatus
from grigri.wire.machines import AddMachines
from grigri.wire.status import LogRecord
from tests.support.work import cost_of
from tests.support.world import PLAIN, World

AGENTS, UNITS_EACH = 60, 2


@pytest.fixture(autouse=True)
def untimed_batches(monkeypatch):
    monkeypatch.setattr(queues, "_BATCH_SECONDS", 600)


class Agents:
    """Those of a model's first machines."""

    def __init__(self, world, machines):
        self.world, self.costs, self.meter = world, {}, Counter()
        self.views = dict.fromkeys(map(str, range(AGENTS)))
        world.call(AddMachines(count=machines))
        to = tuple(map(str, range(machines))) * UNITS_EACH
        world.deploy(PLAIN, num_units=len(to), to=to)

    def ask(self, name, request_of):
        replies = []

        async def all_at_once():
            service = Service(self.world.engine)
            calls = (
                service.call(AgentCaller(self.world.uuid, machine, enrolled=True), request_of(view))
                for machine, view in self.views.items()
            )
            replies.extend(await asyncio.gather(*calls))

        self.meter.clear()
        self.costs[name] = cost_of(self.world, lambda: self.loop.run(all_at_once())) | self.meter
        return replies

    def watch(self, name):
        for machine, news in zip(self.views, self.ask(name, Watch.after), strict=True):
            self.views[machine] = news.after(self.views[machine])

    def live(self):
        state = HookWrites(state={"a": "b"})
        with asyncio.Runner() as self.loop:
            self.ask("start", lambda _: ReportMachine("host", DEFAULT_BASE, {}))
            del self.costs["start"]  # It has an election, for which any unit may stand.
            self.watch("whole view")
            self.ask("status-set", lambda view: SetStatus(view.unit_names[0], "active"))
            self.ask("commit", lambda view: CommitHook(view.unit_names[0], 1, state))
            self.world.call(SetConfig("plain", {"size": 2}))
            self.watch("news")
            self.ask("report", self._report)
        return self.costs

    def _report(self, view):
        run = HookRun("config-changed", 0)
        return ReportUnits(
            dict.fromkeys(view.units, UnitProgress("idle", view.revision, started=True)),
            [LogRecord(self.world.now, unit_tag(u), "INFO", "x", "ran", run) for u in view.units],
            {name: [Activity("running config-changed hook", 0)] for name in view.units},
        )


def test_agents_that_ask_at_once_cost_less_than_a_statement_each(world):
    costs = Agents(world, AGENTS).live()
    del costs["whole view"]  # It asks for each unit's relations.
    assert all(0 < each["statements"] < AGENTS for each in costs.values()), costs
    assert all(each["rows"] < 15 * UNITS_EACH * AGENTS for each in costs.values()), costs


def test_what_agents_write_at_once_is_all_stored(world):
    (agents := Agents(world, AGENTS)).live()
    firsts = {view.unit_names[0] for view in agents.views.values()}
    with world.engine.model(world.uuid) as model:
        units = model.find(Unit)
        assert {s.unit: s.data for s in model.find(UnitState)} == {u: {"a": "b"} for u in firsts}
        assert {u.name for u in units if u.workload and u.sequence} == firsts
        assert {(u.agent.state, u.settled >= u.due) for u in units} == {("idle", True)}
        logged = model.pluck(LogEntry, lambda e: e.entity, message="ran")
        assert sorted(logged) == sorted(unit_tag(u.name) for u in units)
        ran = model.pluck(StatusEvent, lambda e: e.entity, state="executing")
        assert sorted(ran) == sorted(u.name for u in units)


def test_a_batch_reads_no_more_in_a_larger_model(tmp_path):
    def steps(machines):
        world = World(sqlite_url(tmp_path / f"{machines}.db"))
        agents = Agents(world, machines)

        def count():
            agents.meter["steps"] += 1

        def meter(connection, _record):
            connection.execute("SELECT * FROM models").fetchall()  # This loads the schema.
            connection.set_progress_handler(count, 10)

        sa.event.listen(world.database.engine, "connect", meter)
        world.database.engine.dispose()
        costs = agents.live()
        world.database.close()
        return {name: each["steps"] for name, each in costs.items()}

    small, large = steps(AGENTS), steps(5 * AGENTS)
    assert all(large[name] < 1.2 * small[name] for name in small), (small, large)
