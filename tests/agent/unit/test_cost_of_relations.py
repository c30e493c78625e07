"""What one change costs an agent among many relations or members, and among ten times as many."""

import json
from unittest.mock import Mock

import pytest

from grigri.agent.execution.context import HookContext
from grigri.agent.execution.databags import BagCache
from grigri.agent.tools import TOOLS
from grigri.agent.tools.command import Caller
from grigri.agent.unit.history import without_forgotten
from grigri.agent.unit.hook import Hook
from grigri.agent.unit.journal import Journal
from grigri.agent.unit.local_state import LocalState, RelationState, RemoteState, after_hook
from grigri.agent.unit.resolver import next_hook
from grigri.wire.codec import decode, encode
from grigri.wire.hooks import Bag
from grigri.wire.view import MachineView, ModelView, View
from tests.agent.views import relation, unit
from tests.support.work import work_of

pytestmark = pytest.mark.slow


def received(value):
    return decode(type(value), json.loads(encode(value)))


def view_of(unit_view, **fields):
    model, machine = ModelView("uuid", "test", {}), MachineView("0", "alive")
    return received(View(1, model, machine, "", ("app/0",), {"app/0": unit_view}, **fields))


class Server:
    """The steps of a unit's worker, but for its processes."""

    def __init__(self, folder, relations, members):
        self.folder, self.bags, self.hooks = folder, BagCache(), []
        versions = {f"pg/{number}": 1 for number in range(members)}
        views = [relation(n, entered=True, members=versions) for n in range(relations)]
        self.view = view_of(unit(*views))
        known = dict.fromkeys(range(relations), RelationState("db", "pg", members=versions))
        config = RemoteState(self.view.units["app/0"]).config
        local = LocalState(True, "boot", leader=True, config=config, relations=known, upgrades=0)
        self.journal = Journal(folder / "journal.json")
        self.journal.save(seen=received(local))
        self.catch_up()
        for name in versions:
            self.bags.read(self.view.units["app/0"], 0, name, self.call)
            self.bags.prune(self.view.units["app/0"])

    def call(self, request, give_up=None):
        return {owner: Bag(1, {"key": owner}) for owner in (*request.owners, *request.ahead)}

    def hear(self, number, **fields):
        changed = [relation(number, entered=True, **fields)] if fields else []
        news = view_of(unit(*changed, changed_relations=(number,)), whole=False)
        self.view = news.after(self.view)
        self.catch_up()

    def catch_up(self):
        while True:
            local = self.journal.record.seen
            remote = RemoteState(without_forgotten(self.view, "app/0", local).units["app/0"])
            if (hook := next_hook(local, remote)) is None:
                return
            assert isinstance(hook, Hook)
            self.run(hook, local)
            self.journal.save(seen=after_hook(local, hook, remote))
            self.hooks.append(hook.kind.removeprefix("relation-"))

    def run(self, hook, local):
        context = HookContext("app/0", self.view, local, hook, self, self.bags, Mock(), None)
        lines = ["relation-ids ring", "relation-list --app", "relation-get -r 0 key pg/0"]
        for name, *words in map(str.split, [*lines, "relation-get key"]):
            reply = TOOLS[name].call(context, Caller(words, self.folder, bytes, True))
            assert not reply.code, reply.stderr
        context.close()


@pytest.mark.parametrize("shape", [lambda size: (size, 2), lambda size: (1, size)])
def test_a_change_costs_the_same_among_ten_times_the_relations_or_members(
    tmp_path, monkeypatch, shape
):
    def cost(size):
        relations, members = shape(size)
        server, last, new = Server(tmp_path / str(size), *shape(size)), relations - 1, f"pg/{size}"

        def change():
            server.hear(last, members={f"pg/{members - 1}": 2})
            server.hear(last, members={new: 1})
            server.hear(last, departed=(new,))
            server.hear(relations, members={new: 1})
            server.hear(relations)

        server.hear(last, members={"pg/0": 2})  # The first hook's searches go through them all.
        work = work_of(change)
        assert " ".join(server.hooks[1:]) == (
            "changed joined changed departed created joined changed departed broken"
        )
        return work

    monkeypatch.setattr("os.fsync", lambda _descriptor: None)
    cost(3)  # Classes are completed on first use.
    small, large = cost(256), cost(2560)
    assert all(large[meter] <= 1.2 * small[meter] for meter in large), (small, large)
