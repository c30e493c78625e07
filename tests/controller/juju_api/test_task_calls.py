"""Enqueuing and listing tasks, and the watcher of what one logs."""

import asyncio
import json

import pytest

from grigri.controller.juju_api.faults import Coded, fault
from grigri.domain.errors import Disabled, NotFound
from grigri.wire.access import DisableCommands
from grigri.wire.agent import FinishTask
from grigri.wire.machines import AddMachines
from grigri.wire.tasks import Exec, LogTask
from tests.support.juju_calls import Connection, juju_call
from tests.support.world import DB


def messages(reply):
    return [json.loads(each)["message"] for each in reply["changes"]]


def test_each_message_is_told_once_and_then_the_watcher_waits_to_be_stopped(world):
    world.call(AddMachines())
    world.settle()
    [task] = world.call(Exec("true", machines=("0",))).tasks
    agent, client = world.agent("0").caller, Connection(world, model=world.uuid)

    async def watch():
        world.call(LogTask(task.id, 0, "first"), agent)
        asked = {"entities": [{"tag": f"action-{task.id}"}]}
        [started] = (await client.send("Action.WatchActionsProgress", asked))["results"]
        watcher = {"id": started["watcher-id"]}
        world.call(LogTask(task.id, 1, "second"), agent)
        world.call(FinishTask(task.id, "completed", {}, ""), agent)
        later = await client.send("StringsWatcher.Next", watcher)
        assert (messages(started), messages(later)) == (["first"], ["second"])
        waiting = asyncio.create_task(client.send("StringsWatcher.Next", watcher))
        await asyncio.sleep(0)
        await client.send("StringsWatcher.Stop", watcher)
        with pytest.raises(Coded, match="stopped"):
            await waiting

    asyncio.run(watch())


def test_operations_are_paged_from_the_oldest(world):
    def page(offset):
        query = {"limit": 2, "offset": offset}
        reply = juju_call(world, "Action.ListOperations", query, model=world.uuid)
        return [each["operation"] for each in reply["results"]], reply["truncated"]

    world.call(AddMachines())
    world.settle()
    tags = [f"operation-{world.call(Exec('true', machines=('0',))).id}" for _ in range(3)]
    assert (page(0), page(2)) == ((tags[:2], True), (tags[2:], False))


def test_the_call_itself_fails_where_juju_might_have_run_a_task(world):
    def enqueue(*units):
        actions = [{"receiver": f"unit-db-{unit}", "name": "backup"} for unit in units]
        return juju_call(world, "Action.EnqueueOperation", {"actions": actions}, model=world.uuid)

    world.deploy(DB)
    assert enqueue(7)["actions"][0]["error"]["code"] == "not found"
    with pytest.raises(NotFound):
        enqueue(7, 0)
    world.call(DisableCommands("all", "a backup already exists"))
    with pytest.raises(Disabled) as refusal:
        enqueue(0)
    assert fault(refusal.value)["code"] == "operation is blocked"
