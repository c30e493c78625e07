"""Action: running actions and commands, and reading how they went."""

import asyncio
import json
from dataclasses import dataclass, replace
from typing import Any

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import fault, results
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Entities, Entity, OfWatcher, Params
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.watchers import Watchers
from grigri.domain.documents import Json
from grigri.domain.errors import Conflict, Disabled, Invalid, NotFound, Unsupported, quoted
from grigri.domain.names import is_machine
from grigri.domain.tasks import UNFINISHED, TaskMessage, operation_status
from grigri.domain.times import timestamp
from grigri.wire import tasks as wire
from grigri.wire.requests import MAX_WAIT

ACTION = Facade("Action", (7,))
STRINGS_WATCHER = Facade("StringsWatcher", (1,))

_KIND = "strings"
_NO_OPERATION = "operation-0"  # A refusal stores none, but Juju's client needs a valid tag.


class GivenAction(Params):
    receiver: str
    name: str
    parameters: dict[str, Any] = field(default_factory=dict)


class GivenActions(Params):
    actions: tuple[GivenAction, ...] = ()


class Command(Params):
    commands: str = ""
    timeout: int = 0  # nanoseconds; none unless positive
    parallel: bool = True
    execution_group: str = ""


class TargetedCommand(Command):
    units: tuple[str, ...] = ()
    applications: tuple[str, ...] = ()
    machines: tuple[str, ...] = ()


class OperationQuery(Params):
    applications: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    machines: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    status: tuple[str, ...] = ()
    offset: int = 0
    limit: int = 0


@dataclass
class _Progress:
    """Follows what a task logs."""

    peer: Peer
    task: wire.TaskInfo
    seen: int

    async def wait_for_messages(self) -> list[str]:
        while self.task.status in UNFINISHED:
            number = self.task.id
            request = wire.AwaitOperation(
                self.task.operation, {number: self.seen}, MAX_WAIT, number
            )
            [self.task] = (await self.peer.call(request)).tasks
            if self.task.log:
                self.seen += len(self.task.log)
                return _progress(self.task)
        return await asyncio.Future()  # It has no more to tell, and waits to be stopped.


@ACTION.method("EnqueueOperation")
async def enqueue(peer: Peer, params: GivenActions) -> Json:
    if not params.actions:
        raise Invalid("no actions specified")
    first = params.actions[0]
    if any((a.name, a.parameters) != (first.name, first.parameters) for a in params.actions):
        raise Unsupported(
            "an operation runs one action with one set of parameters", cure="enqueue each by itself"
        )
    try:
        units = tuple(_unit(each.receiver) for each in params.actions)
        return _enqueued(await peer.call(wire.RunAction(units, first.name, first.parameters)))
    except (Conflict, Invalid, NotFound) as error:
        # Juju's client exits with 0 on a task's own refusal, so give that only where Juju would.
        if len(params.actions) > 1 or isinstance(error, Disabled):
            raise
        return {"operation": _NO_OPERATION, "actions": [{"error": fault(error)}]}


@ACTION.method("Run")
async def run(peer: Peer, params: TargetedCommand) -> Json:
    targets = {"units": params.units, "applications": params.applications}
    return await _exec(peer, params, machines=params.machines, **targets)


@ACTION.method("RunOnAllMachines")
async def run_on_all_machines(peer: Peer, params: Command) -> Json:
    return await _exec(peer, params, all=True)


@ACTION.method("Actions")
async def actions(peer: Peer, params: Entities) -> Json:
    async def show(entity: Entity) -> Json:
        return _result(await peer.call(wire.ShowTask(_number("action", entity))))

    return await results(params.entities, show)


@ACTION.method("WatchActionsProgress")
async def watch_progress(peer: Peer, params: Entities) -> Json:
    async def watch(entity: Entity) -> Json:
        task = await peer.call(wire.ShowTask(_number("action", entity)))
        follow = _Progress(peer, task, len(task.log)).wait_for_messages
        return {"watcher-id": Watchers.of(peer, _KIND).start(follow), "changes": _progress(task)}

    return await results(params.entities, watch)


@STRINGS_WATCHER.method("Next")
async def next_messages(peer: Peer, params: OfWatcher) -> Json:
    return {"changes": await Watchers.of(peer, _KIND).next(params.id)}


@STRINGS_WATCHER.method("Stop")
async def stop_watching(peer: Peer, params: OfWatcher) -> None:
    Watchers.of(peer, _KIND).stop(params.id)


@ACTION.method("Cancel")
async def cancel(peer: Peer, params: Entities) -> Json:
    async def cancel_one(entity: Entity) -> Json:
        [task] = await peer.call(wire.CancelTasks((_number("action", entity),)))
        return _result(task)

    return await results(params.entities, cancel_one)


@ACTION.method("Operations")
async def operations(peer: Peer, params: Entities) -> Json:
    async def show(entity: Entity) -> Json:
        return _operation(await peer.call(wire.AwaitOperation(_number("operation", entity))))

    return await results(params.entities, show)


@ACTION.method("ListOperations")
async def list_operations(peer: Peer, params: OperationQuery) -> Json:
    limit, receivers = params.limit or wire.ListOperations().limit, params.units + params.machines
    request = wire.ListOperations(
        params.applications, receivers, params.actions, params.status, limit + 1, params.offset
    )
    found = await peer.call(replace(request, from_oldest=True))
    return {"results": list(map(_operation, found[:limit])), "truncated": len(found) > limit}


@ACTION.method("ApplicationsCharmsActions")
async def charm_actions(peer: Peer, params: Entities) -> Json:
    async def show(entity: Entity) -> Json:
        defined = await peer.call(wire.ListActions(untag("application", entity.tag)))
        specs = {n: {"description": a.description, "params": a.schema} for n, a in defined.items()}
        return {"application-tag": entity.tag, "actions": specs}

    return await results(params.entities, show)


async def _exec(peer: Peer, params: Command, **targets: Any) -> Json:
    request = wire.Exec(
        params.commands,
        timeout=max(params.timeout, 0) / 1e9,
        parallel=params.parallel,
        execution_group=params.execution_group,
        **targets,
    )
    return _enqueued(await peer.call(request))


def _unit(receiver: str) -> str:
    return receiver if receiver.endswith("/leader") else untag("unit", receiver)


def _number(kind: str, entity: Entity) -> int:
    name = untag(kind, entity.tag)
    if not (name.isdecimal() and len(name) < 10):
        raise Invalid(f"{quoted(entity.tag)} is not a valid {kind} tag")
    return int(name)


def _enqueued(operation: wire.OperationInfo) -> Json:
    return {
        "operation": f"operation-{operation.id}",
        "actions": [_result(task) for task in operation.tasks],
    }


def _operation(operation: wire.OperationInfo) -> Json:
    tasks = operation.tasks
    ends = [task.completed for task in tasks if task.completed]
    return _enqueued(operation) | {
        "summary": operation.summary,
        "status": operation_status([task.status for task in tasks]),
        "enqueued": timestamp(min((task.enqueued for task in tasks), default=None)),
        "started": timestamp(min((task.started for task in tasks if task.started), default=None)),
        "completed": timestamp(max(ends, default=None) if len(ends) == len(tasks) else None),
    }


def _progress(task: wire.TaskInfo) -> list[str]:
    return [json.dumps(_message(each)) for each in task.log]


def _message(logged: TaskMessage) -> Json:
    return {"timestamp": timestamp(logged.time), "message": logged.message}


def _result(task: wire.TaskInfo) -> Json:
    return {
        "action": {
            "tag": f"action-{task.id}",
            "receiver": tag("machine" if is_machine(task.receiver) else "unit", task.receiver),
            "name": task.action,
            "parameters": task.parameters,
        },
        "status": task.status,
        "message": task.message,
        "output": task.results,
        "log": [_message(each) for each in task.log],
        "enqueued": timestamp(task.enqueued),
        "started": timestamp(task.started),
        "completed": timestamp(task.completed),
    }
