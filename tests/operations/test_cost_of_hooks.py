"""What hooks cost at a size and at ten times that, with the real tools on a simulated model."""

import gc
import json
import shutil
import tracemalloc
from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
import sqlalchemy as sa

from grigri.agent.execution.context import HookContext, RunningAction
from grigri.agent.execution.databags import BagCache
from grigri.agent.layout import Layout
from grigri.agent.logs import AgentLog, HookLog
from grigri.agent.tools import TOOLS
from grigri.agent.tools.command import Caller
from grigri.agent.unit.local_state import LocalState
from grigri.controller.api.dry_runs import MAX_STATEMENTS_IN_PLACE
from grigri.domain.charm import Option
from grigri.domain.ports import OpenPort, parse_port_range
from grigri.domain.secrets import ID_LENGTH
from grigri.operations.models.pruning import prune
from grigri.store.database import sqlite_url
from grigri.store.records.applications import Mark
from grigri.store.records.tasks import TaskLogLine
from grigri.store.scratch import ScratchCopy
from grigri.wire.agent import Activity, FinishTask, ReportUnits, StartTask, UnitProgress, Watch
from grigri.wire.applications import AddUnits, Integrate, RemoveUnits, SetConfig
from grigri.wire.codec import decode, encode
from grigri.wire.details import ShowStatusLog
from grigri.wire.hooks import EnterRelation, HookWrites, ReadBags, SetLeaderSettings, SetStatus
from grigri.wire.models import SetModelConfig
from grigri.wire.secrets import ReadSecret, SecretChange
from grigri.wire.storage import ReportStorage
from grigri.wire.tasks import AwaitOperation, CancelTasks, Exec, LogTask, ShowTask
from tests.support.plans import ask_for_plan, planned
from tests.support.simulated_volumes import KEEPER, NEED
from tests.support.work import assert_linear, cost_of, work_of
from tests.support.world import DB, PLAIN, WEB, World

SQL = 1  # the relation between db and web


class Agent:
    """Runs one unit's tools, and counts the bytes of its replies."""

    def __init__(self, model, unit, machine):
        self.model, self.unit, self.simulated = model, unit, model.world.agent(machine)
        self.bags, self.view = BagCache(), self.simulated.call(Watch())

    def call(self, request, give_up=None):
        reply = encode(self.simulated.call(request))
        self.model.meter["bytes"] += len(reply)
        return decode(request.reply_type(), json.loads(reply))

    def look(self):
        self.view = self.call(Watch.after(self.view)).after(self.view)
        return self.view.units[self.unit]

    @contextmanager
    def hook(self):
        self.look()
        folder = self.model.folder
        log, layout = HookLog(AgentLog(folder, encode), self.unit), Layout(folder, "0")
        context = HookContext(
            self.unit, self.view, LocalState(), None, self, self.bags, log, layout
        )
        context.action = RunningAction(self.view.tasks[0]) if self.view.tasks else None

        def tool(name, *words):
            reply = TOOLS[name].call(context, Caller(list(map(str, words)), folder, bytes, True))
            assert not reply.code, reply.stderr
            return reply.stdout.decode().strip()

        yield tool
        if (writes := context.close()) != HookWrites():
            self.simulated.commit(self.unit, writes)


class Related:
    def __init__(self, folder, store):
        folder.mkdir()
        self.folder, self.meter = folder, Counter()
        self.world = world = World(sqlite_url(shutil.copy(store, folder / "store.db")))
        for meta in (DB, WEB):
            world.deploy(meta)
        world.call(Integrate("db", "web"))
        world.settle()
        self.db, self.web = Agent(self, "db/0", "0"), Agent(self, "web/0", "1")
        sa.event.listen(world.database.engine, "connect", self._count_steps)
        world.database.engine.dispose()

    def _count_steps(self, connection, _record):
        connection.set_progress_handler(lambda: self.meter.update(["steps"]), 10)

    def cost_of(self, action):
        self.meter.clear()
        return cost_of(self.world, action) | self.meter


@pytest.fixture
def related(tmp_path, empty_store):
    model = Related(tmp_path / "one", empty_store)
    with closing(model.world.database):
        yield model


@pytest.fixture
def at_sizes(tmp_path, empty_store):
    def at(size, measure):
        model = Related(tmp_path / str(size), empty_store)
        with closing(model.world.database):
            return measure(model, size)

    return lambda size, measure: (at(size, measure), at(10 * size, measure))


def publish(model, count, size):
    """So many units of web, each with a value of that size."""
    names = [f"web/{number}" for number in range(count)]
    model.world.call(AddUnits("web", count - 1, to=("1",) * (count - 1)))
    for name in names:
        model.web.simulated.call(EnterRelation(name, SQL))
        writes = HookWrites(unit_data={SQL: {"name": name, "bulk": "x" * size}})
        model.web.simulated.commit(name, writes)
    return names


@pytest.mark.slow
@pytest.mark.parametrize("also", [(), ("web/0",)])
def test_a_server_that_reads_the_unit_that_changed_is_sent_little_else(at_sizes, also):
    def measure(model, count):
        def serve():
            for name in names:
                with model.db.hook() as tool:
                    for each in (*also, name):
                        assert tool("relation-get", "-r", SQL, "name", each) == each

        names = publish(model, count, 200_000)
        cost = model.cost_of(serve)
        assert cost["bytes"] < 1.1 * (1 + len(also)) * count * 200_000
        return {"bytes": cost["bytes"] / (1 + len(also)), "statements": cost["statements"]}

    assert_linear(*at_sizes(4, measure))


@pytest.mark.slow
def test_a_hook_that_reads_every_member_takes_few_requests(related, monkeypatch):
    names, requests, call = publish(related, 60, 10), [], related.db.call
    monkeypatch.setattr(related.db, "call", lambda r, **_: requests.append(r) or call(r))
    for _ in range(2):  # The second hook finds them cached.
        with related.db.hook() as tool:
            assert [tool("relation-get", "-r", SQL, "name", name) for name in names] == names
        assert sum(isinstance(each, ReadBags) for each in requests) == 6


def test_what_was_read_is_freed_without_the_cycle_collector(related):
    [name] = publish(related, 2, 200_000)[:1]
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(20):
            related.db.simulated.call(ReadBags("db/0", SQL, (name,)))
        assert tracemalloc.get_traced_memory()[0] < 1_000_000
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.slow
def test_news_of_one_relation_costs_little_more_among_ten_times_the_relations(at_sizes):
    def measure(model, count):
        for number in range(count):
            model.world.deploy(WEB, name=f"web{number}x", num_units=0)
            model.world.call(Integrate("db", f"web{number}x"))
            model.db.call(EnterRelation("db/0", SQL + 1 + number))
        model.db.look()
        model.web.simulated.commit("web/0", HookWrites(unit_data={SQL: {"key": "value"}}))
        cost = model.cost_of(model.db.look)
        assert model.db.view == model.db.call(Watch())
        return cost

    small, large = at_sizes(4, measure)
    assert large["statements"] == small["statements"]
    assert large["bytes"] < 1.1 * small["bytes"]


def test_the_agent_of_another_release_gets_whole_views(world):
    world.deploy(DB)
    world.settle()
    agent = world.agent("0")
    whole = agent.call(Watch())
    assert not agent.call(Watch.after(whole)).whole
    assert agent.call(Watch(whole.revision)) == whole


@pytest.mark.slow
def test_config_and_leader_settings_are_sent_only_when_they_change(at_sizes):
    def measure(model, size):
        def news_of(change):
            change()
            cost = model.cost_of(agent.look)
            assert agent.view == agent.call(Watch())
            return cost["bytes"]

        model.world.deploy(replace(PLAIN, options={"text": Option("string")}))
        model.world.settle()
        agent, world, text = Agent(model, "plain/0", "2"), model.world, "x" * size
        opening = HookWrites(ports=(OpenPort(parse_port_range("80")),))
        assert news_of(lambda: world.call(SetConfig("plain", {"text": text}))) > size
        assert news_of(lambda: agent.call(SetLeaderSettings("plain/0", {"key": text}))) > size
        return news_of(lambda: agent.simulated.commit("plain/0", opening))

    small, large = at_sizes(10_000, measure)
    assert large == small


@pytest.mark.slow
def test_giving_a_unit_many_storages_reads_few_rows_for_each(at_sizes):
    def measure(model, count):
        keeper = replace(KEEPER, storage={"data": replace(NEED, count_max=None)})
        cost = model.cost_of(lambda: model.world.deploy(keeper, storage={"data": str(count)}))
        assert len(model.world.dump()["storage"]) == count
        return {meter: cost[meter] for meter in ("statements", "rows")}

    assert_linear(*at_sizes(25, measure))


@pytest.mark.slow
def test_mounting_and_unmounting_a_units_storages_is_linear(at_sizes):
    def measure(model, count):
        def report(event):
            for name in list(agent.look().storage):
                agent.simulated.call(ReportStorage("keeper/0", name, event, f"/srv/{name}"))
                agent.look()
            assert agent.view == agent.simulated.call(Watch())

        def live():
            report("mounted")
            assert {each.phase for each in agent.look().storage.values()} == {"mounted"}
            model.world.call(RemoveUnits(("keeper/0",)))
            report("unmounted")
            assert not agent.look().storage

        keeper = replace(KEEPER, storage={"data": replace(NEED, count_max=None)})
        model.world.deploy(keeper, storage={"data": f"rootfs,{count}"}, to=("1",))
        agent = Agent(model, "keeper/0", "1")
        assert len(agent.look().storage) == count
        return model.cost_of(live)

    assert_linear(*at_sizes(10, measure))


def test_the_models_config_is_sent_only_when_it_changes(related):
    def news_of(request):
        related.world.call(request)
        cost = related.cost_of(related.db.look)
        assert related.db.view == related.db.call(Watch())
        return cost["bytes"]

    assert news_of(SetModelConfig({"extra-info": "x" * 10_000})) > 10_000
    assert news_of(Exec("true", ("db/0",))) < 2000


@pytest.mark.slow
def test_a_queued_task_is_sent_to_its_agent_once(at_sizes):
    def measure(model, count):
        def queue():
            for _ in range(count):
                model.world.call(Exec("x" * 10_000, ("db/0",)))
                model.db.look()

        cost = model.cost_of(queue)
        model.db.call(StartTask(first := model.db.view.tasks[0].id))
        model.world.call(CancelTasks((first, model.db.view.tasks[1].id)))
        model.db.look()
        assert model.db.view == model.db.call(Watch()) and model.db.view.tasks[0].aborting
        return {meter: cost[meter] for meter in ("statements", "bytes")}

    assert_linear(*at_sizes(4, measure))


def test_the_hooks_in_one_report_share_its_statements(related):
    def cost(hooks):
        began = [Activity(f"running step-{number} hook", 0) for number in range(hooks)]
        progress = UnitProgress("executing", related.db.view.revision, began[-1].message)
        report = ReportUnits({"db/0": progress}, began={"db/0": began})
        return related.cost_of(lambda: related.db.call(report))

    one, ten = cost(1), cost(11)
    assert ten["statements"] == one["statements"] and ten["rows"] <= one["rows"] + 10


@pytest.mark.slow
def test_the_end_of_a_status_log_is_read_without_the_rest(at_sizes):
    def measure(model, count):
        for number in range(count):
            model.db.call(SetStatus("db/0", "active", str(number)))
        request = ShowStatusLog("db/0", ("workload",), last=2)
        assert [each.message for each in model.world.call(request)] == [
            str(count - 2),
            str(count - 1),
        ]
        return model.cost_of(lambda: model.world.call(request))["rows"]

    small, large = at_sizes(5, measure)
    assert large == small


@pytest.mark.slow
def test_revoking_a_secret_from_each_unit_is_linear(at_sizes):
    def measure(model, count):
        names = publish(model, count, 1)
        with model.db.hook() as tool:
            uri = tool("secret-add", "key=1")
            for name in names:
                tool("secret-grant", uri, "-r", SQL, "--unit", name)
        for name in names:
            model.web.call(ReadSecret(name, uri[-ID_LENGTH:]))

        def revoke():
            with model.db.hook() as tool:
                for name in names:
                    tool("secret-revoke", uri, "-r", SQL, "--unit", name)

        cost = model.cost_of(revoke)
        assert not model.world.dump()["secret_consumers"]
        return cost

    assert_linear(*at_sizes(4, measure))


def add_secrets(model, count):
    with model.db.hook() as tool:
        uris = [tool("secret-add", "key=1", "--label", f"own-{n}") for n in range(count)]
        for uri in uris:
            tool("secret-grant", uri, "-r", SQL)
    with model.web.hook() as tool:
        for number, uri in enumerate(uris):
            tool("secret-get", uri, "--label", f"read-{number}")
    return uris


@pytest.mark.slow
def test_revising_and_refreshing_secrets_is_linear(at_sizes):
    def measure(model, count):
        def rotate():
            uris = add_secrets(model, count)
            with model.db.hook() as tool:
                for uri in uris:
                    tool("secret-set", uri, "key=2")
            for number in range(count):
                assert len(model.web.look().secrets.notices) == count
                with model.web.hook() as tool:
                    assert (
                        tool("secret-get", "--label", f"read-{number}", "--refresh") == 'key: "2"'
                    )
                assert len(model.db.look().secrets.notices) == number + 1
            for number, uri in enumerate(uris):
                with model.db.hook() as tool:
                    tool("secret-remove", uri, *(["--revision", 1] if number % 2 else []))
            assert not model.db.look().secrets.notices

        return model.cost_of(rotate)

    assert_linear(*at_sizes(6, measure))


@pytest.mark.slow
def test_revisions_that_are_left_and_then_removed_are_linear(at_sizes):
    def measure(model, count):
        def revise():
            for number in range(1, count + 1):
                with model.db.hook() as tool:
                    tool("secret-set", uri, f"key={number + 1}")
                with model.web.hook() as tool:
                    tool("secret-get", uri, "--refresh")
                assert len(model.db.look().secrets.notices) == number
            with model.db.hook() as tool:
                tool("secret-set", uri, "--label", "renamed")
            assert {each.label for each in model.db.look().secrets.notices} == {"renamed"}
            for number in range(1, count + 1):
                with model.db.hook() as tool:
                    tool("secret-remove", uri, "--revision", number)
                assert len(model.db.look().secrets.notices) == count - number

        [uri] = add_secrets(model, 1)
        return model.cost_of(revise)

    assert_linear(*at_sizes(8, measure))


@pytest.mark.slow
def test_waking_a_secrets_readers_takes_no_statement_for_each(at_sizes):
    def measure(model, count):
        [uri] = add_secrets(model, 1)
        for name in publish(model, count, 1):
            model.web.call(ReadSecret(name, uri[-ID_LENGTH:]))
        change = SecretChange("set", uri[-ID_LENGTH:], content={"key": "Mg=="})
        writes = HookWrites(secrets=(change,))
        return model.cost_of(lambda: model.db.simulated.commit("db/0", writes))["statements"]

    small, large = at_sizes(3, measure)
    assert large == small


def test_an_agent_that_was_away_while_marks_were_pruned_hears_of_a_removed_secret(related):
    [uri] = add_secrets(related, 1)
    with related.db.hook() as tool:
        tool("secret-set", uri, "key=2")
    assert related.web.look().secrets.notices
    with related.db.hook() as tool:
        tool("secret-remove", uri)
    with related.world.engine.model(related.world.uuid, writes=True) as model:
        prune(model, "")
        assert set(model.pluck(Mark, lambda m: m.kind)) == {"everything"}
    assert not related.web.look().secrets.notices


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    ["open-port {}", "state-set key{}=value", f"relation-set -r {SQL} key{{}}=value"],
)
def test_the_last_of_many_calls_in_a_hook_costs_what_the_first_does(related, line):
    with related.db.hook() as tool:

        def calls(first, count):
            for number in range(first, first + count):
                tool(*line.format(number).split())

        calls(1, 1)
        early = work_of(lambda: calls(1000, 10))
        calls(2000, 1000)
        late = work_of(lambda: calls(4000, 10))
    assert all(late[meter] <= 1.5 * early[meter] for meter in late), (early, late)


def start_task(model):
    [task] = model.world.call(Exec("true", ("db/0",))).tasks
    model.db.call(StartTask(task.id))
    return task


@pytest.mark.slow
def test_logging_and_following_an_action_is_linear(at_sizes):
    def measure(model, count):
        def log():
            with model.db.hook() as tool:
                for number in range(count):
                    tool("action-log", f"step {number}")
                    reply = model.world.call(AwaitOperation(task.operation, {task.id: number}))
                    assert [each.message for each in reply.tasks[0].log] == [f"step {number}"]

        task = start_task(model)
        cost = model.cost_of(log)
        with model.world.engine.model(model.world.uuid) as scope:
            assert scope.count(TaskLogLine) == count  # so no message was written twice
        return cost

    assert_linear(*at_sizes(10, measure))


def test_a_tasks_log_is_whole_while_it_runs_and_afterwards(related):
    def messages():
        return [each.message for each in related.world.call(ShowTask(task.id)).log]

    task = start_task(related)
    for position, message in ((0, "one"), (1, "two"), (1, "two")):
        related.db.call(LogTask(task.id, position, message))
    assert messages() == ["one", "two"]
    related.db.call(FinishTask(task.id, "completed"))
    assert messages() == ["one", "two"]
    assert not related.world.dump()["task_log_lines"]


@pytest.mark.slow
def test_a_large_dry_run_gives_up_the_stores_one_writer(related, monkeypatch):
    world, write = related.world, ScratchCopy.write
    world.deploy(PLAIN)
    request = AddUnits("plain", 150)
    plan = planned(world, request)
    assert (len(plan.changes), plan.changes[-1]) == (300, "add unit plain/150 on 152")
    cost = related.cost_of(lambda: ask_for_plan(world, request))
    assert cost["statements"] < 1.1 * MAX_STATEMENTS_IN_PLACE

    @contextmanager
    def write_meanwhile(copy):
        with write(copy) as session:
            world.call(SetConfig("plain", {"size": 7}))
            yield session

    monkeypatch.setattr(ScratchCopy, "write", write_meanwhile)
    assert ask_for_plan(world, request) == plan
    assert "size: 7 -> 8" in planned(world, SetConfig("plain", {"size": 8})).changes[0]
