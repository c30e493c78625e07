"""What relations cost the controller at a size and at ten times that, counted and not timed.

Each client is related to one server and has a subordinate. The clients are either many small
applications with peers, or a single application.
"""

from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
import sqlalchemy as sa

from grigri.controller.auth.authentication import AgentCaller
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.charm import Endpoint
from grigri.domain.network import NetworkInterface
from grigri.store.database import sqlite_url
from grigri.wire.agent import FinishUnit, ReportMachine, ReportUnits, UnitProgress, Watch
from grigri.wire.applications import (
    AddUnits,
    Integrate,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
)
from grigri.wire.codec import encode
from grigri.wire.hooks import CommitHook, EnterRelation, GetGoalState, HookWrites, LeaveRelation
from grigri.wire.machines import AddMachines
from tests.support.work import assert_linear
from tests.support.world import DB, SIDECAR, WEB, World, endpoints

pytestmark = pytest.mark.slow

SMALL, LARGE = 3, 30  # pairs of clients
PEERED = replace(WEB, endpoints=WEB.endpoints | endpoints(Endpoint("ring", "peer", "ring")))


class Clients:
    """The server is on machine 0, and each pair of clients on a machine of its own."""

    def __init__(self, folder, pairs):
        self.world = world = World(sqlite_url(folder / "store.db"))
        self.machines = [str(number) for number in range(1, 1 + pairs)]
        self.costs, self._meter, self._views, self._woken = {}, Counter(), {}, set()
        world.database.feed.listen(self._note_change)
        sa.event.listen(world.database.engine, "connect", self._count_steps)
        world.database.engine.dispose()
        world.call(AddMachines(count=1 + pairs))
        while world.run_jobs():
            pass
        for machine in ("0", *self.machines):
            interface = NetworkInterface("02:00:00:00:00:01", (f"10.1.0.{machine}/16",))
            self.call(machine, ReportMachine("host", DEFAULT_BASE, {"eth0": interface}))
        world.deploy(DB, to=("0",))
        world.deploy(SIDECAR)
        self.settle()

    def _note_change(self, change):
        self._woken |= change.machines
        self._meter["wake-ups"] += len(change.machines)

    def _count_steps(self, connection, _record):
        def count():
            self._meter["steps"] += 1

        connection.set_progress_handler(count, 1)

    @contextmanager
    def measuring(self, name):
        """Until the agents have caught up."""
        stats = self.world.database.query_stats
        self._meter.clear()
        stats.statements = stats.rows = 0
        yield
        self.settle()
        self.costs[name] = {**self._meter, **vars(stats)}

    def call(self, machine, request):
        caller = AgentCaller(self.world.uuid, machine, enrolled=True)
        reply = self.world.call(request, caller=caller)
        self._meter["bytes"] += len(encode(reply))
        return reply

    def settle(self):
        """Each unit that was woken enters or leaves its relations. The server hears each step."""
        while self._woken:
            self._woken.remove(machine := min(self._woken, key=int))
            news = self.call(machine, Watch.after(earlier := self._views.get(machine)))
            self._views[machine] = view = news.after(earlier)
            for name, unit in news.units.items():
                for number, each in unit.relations.items():
                    if "dying" in (each.life, unit.life):
                        self.call(machine, LeaveRelation(name, number))
                    elif not each.entered:
                        self.call(machine, EnterRelation(name, number))
                if unit.life == "dying":
                    self.call(machine, FinishUnit(name))
            idle = UnitProgress("idle", view.revision, started=True)
            self.call(machine, ReportUnits(dict.fromkeys(news.units, idle)))

    def add(self, meta, name, machines):
        self.world.deploy(meta, name=name, num_units=2 * len(machines), to=machines * 2)
        for other in ("db", "sidecar"):
            self.world.call(Integrate(other, name))

    def relation_to(self, application):
        relations = self._views["0"].units["db/0"].relations.values()
        return next(each for each in relations if each.remote_application == application)

    def measure_common_work(self, application):
        number = self.relation_to(application).id
        with self.measuring("a client's write"):
            writes = HookWrites(unit_data={number: {"key": "value"}})
            self.call("1", CommitHook(f"{application}/0", 1, writes))
        with self.measuring("one more unit"):
            (added,) = self.world.call(AddUnits(application, to=("1",))).names
        assert added in self.relation_to(application).members
        with self.measuring("one unit's removal"):
            self.world.call(RemoveUnits((added,)))
        assert added not in self.relation_to(application).members
        with self.measuring("wait"):
            assert not self.world.progress().pending
        with self.measuring("status"):
            self.world.status()
        for machine, view in self._views.items():
            whole = self.call(machine, Watch())
            assert replace(view, revision=whole.revision) == whole

    def live_as_many(self):
        names = [f"web{machine}x" for machine in self.machines]
        with self.measuring("deploy"):
            for name, machine in zip(names, self.machines, strict=True):
                self.add(PEERED, name, (machine,))
                self.settle()
        self.measure_common_work(names[0])
        with self.measuring("one more application"):
            self.add(PEERED, "last", ("1",))
        with self.measuring("the server's write"):
            writes = HookWrites(application_data={self.relation_to("last").id: {"key": "value"}})
            self.call("0", CommitHook("db/0", 1, writes))
        with self.measuring("goal-state"):
            self.call("1", GetGoalState("last/0"))
        with self.measuring("one relation's removal"):
            self.world.call(RemoveRelation(("last", "sidecar")))
        with self.measuring("one application's removal"):
            self.world.call(RemoveApplications(("last",)))
        with self.measuring("removal"):
            self.world.call(RemoveApplications(("sidecar", *names)))

    def live_as_one(self):
        with self.measuring("deploy"):
            self.add(WEB, "web", tuple(self.machines))
        self.measure_common_work("web")
        with self.measuring("removal"):
            self.world.call(RemoveApplications(("sidecar", "web")))


@pytest.fixture(scope="module", params=[Clients.live_as_many, Clients.live_as_one])
def costs(request, tmp_path_factory):
    def at(pairs):
        model = Clients(tmp_path_factory.mktemp("cost"), pairs)
        with closing(model.world.database):
            request.param(model)
            assert list(model.world.status()["applications"]) == ["db"]
        return model.costs

    return at(SMALL), at(LARGE)


_WORK_ON_ALL = ("deploy", "status", "removal")


@pytest.mark.parametrize("work", _WORK_ON_ALL)
def test_work_on_every_client_is_linear(costs, work):
    assert_linear(*(each[work] for each in costs))


def test_any_other_work_costs_the_same_at_every_size(costs):
    small, large = ({k: v for k, v in each.items() if k not in _WORK_ON_ALL} for each in costs)
    assert large == {work: pytest.approx(cost, rel=0.05) for work, cost in small.items()}


def test_status_takes_no_statement_for_each_relation_or_application(costs):
    small, large = (each["status"]["statements"] for each in costs)
    assert large == small
