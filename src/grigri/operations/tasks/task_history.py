"""Operations and tasks once they are enqueued: listing, logging to and cancelling them."""

from collections import defaultdict
from typing import get_args

from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.domain.status import clipped
from grigri.domain.tasks import (
    MAX_LOG_MESSAGES,
    UNFINISHED,
    TaskEnd,
    TaskState,
    operation_status,
)
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.tasks.tasks import own_task, task_info
from grigri.store.records.tasks import Operation, Task, TaskLogLine
from grigri.store.tables import columns
from grigri.wire.tasks import (
    CancelTasks,
    ListOperations,
    LogTask,
    OperationInfo,
    ShowTask,
    TaskInfo,
)

_STATES = (*UNFINISHED, *get_args(TaskEnd))


@route(access="read", writes=False)
def list_operations(model: ModelScope, request: ListOperations) -> list[OperationInfo]:
    # Juju also has "error", which no task here ever is.
    if unknown := sorted(set(request.statuses) - {*_STATES, "error"}):
        raise Invalid(f"{quoted(unknown[0])} is not a status", cure=f"use {', '.join(_STATES)}")
    if request.limit < 1 or request.offset < 0:
        raise Invalid("the limit must be at least 1, and the offset at least 0")
    matching = sorted(_matching(model, request), reverse=not request.from_oldest)
    numbers = matching[request.offset :][: request.limit]
    if not numbers:
        return []
    tasks = defaultdict(list)
    # Not their results and logs, which can be megabytes.
    rows = model.pluck(
        Task,
        lambda t: (
            t.id,
            t.operation,
            t.receiver,
            t.action,
            t.parameters,
            t.status,
            t.message,
            t.enqueued,
            t.started,
            t.completed,
        ),
        operation=numbers,
    )
    for row in sorted(rows):
        task = TaskInfo(*row[:-3], {}, (), *row[-3:])
        tasks[task.operation].append(task)
    operations = model.find(Operation, id=numbers, order=[columns(Operation).id])
    return [OperationInfo(each.id, each.summary, tasks[each.id]) for each in operations]


def _matching(model: ModelScope, request: ListOperations) -> list[int]:
    states: dict[int, list[TaskState]] = defaultdict(list)
    wanted = set()
    anywhere = not (request.receivers or request.applications)
    rows = model.pluck(Task, lambda t: (t.operation, t.receiver, t.action, t.status))
    for number, receiver, action, state in rows:
        states[number].append(state)
        named = receiver in request.receivers or receiver.split("/")[0] in request.applications
        if (anywhere or named) and action in (request.actions or (action,)):
            wanted.add(number)
    statuses = request.statuses or _STATES
    return [number for number in wanted if operation_status(states[number]) in statuses]


@route(access="read", writes=False)
def show_task(model: ModelScope, request: ShowTask) -> TaskInfo:
    return task_info(model, _task(model, request.id))


@route(access="write", writes=True)
def cancel_tasks(model: ModelScope, request: CancelTasks) -> list[TaskInfo]:
    return [task_info(model, cancel_task(model, _task(model, number))) for number in request.ids]


def cancel_task(model: ModelScope, task: Task) -> Task:
    if task.status not in ("pending", "running"):
        return task
    model.wake_machine(task.machine)
    if task.status == "running":
        return model.update(task, status="aborting")
    return model.update(task, status="cancelled", message="cancelled", completed=model.now)


@route(access="agent", writes=True)
def log_task(model: AgentScope, request: LogTask) -> None:
    if (task := own_task(model, request.id)) is None:
        return
    position = len(task.log) + task.log_lines
    if position <= min(request.position, MAX_LOG_MESSAGES - 1):
        model.insert(TaskLogLine(task.id, position, model.now, clipped(request.message)))
        model.update(task, log_lines=task.log_lines + 1)


def _task(model: ModelScope, number: int) -> Task:
    if task := model.get(Task, number):
        return task
    raise NotFound(f'task "{number}" not found', cure="run 'grigri operations' to list them")
