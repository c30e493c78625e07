"""The watcher of what a task logs."""

import asyncio
import json

import pytest

from grigri.controller.juju_api.faults import Coded
from grigri.wire.agent import FinishTask
from grigri.wire.machines import AddMachines
from grigri.wire.tasks import Exec, LogTask
from tests.support.juju_calls import Connection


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
