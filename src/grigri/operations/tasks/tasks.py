"""Tasks: asked for by a user, run once by an agent, and awaited."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from grigri.domain.errors import Conflict, Denied, Invalid, NotFound, failing_to
from grigri.domain.names import machine_tag, natural_order, unit_tag
from grigri.domain.status import clipped
from grigri.domain.tasks import EXEC_ACTION, UNFINISHED, TaskMessage
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.machines.stopped import require_running, stopped_reason
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, KeepWaiting, ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.machines import HALTED, Machine
from grigri.store.records.tasks import Operation, Task, TaskLogLine
from grigri.store.tables import columns
from grigri.wire.agent import FinishTask, StartTask
from grigri.wire.details import FindLeader
from grigri.wire.tasks import AwaitOperation, Exec, OperationInfo, TaskInfo

_LONGEST_TIMEOUT = 365 * 24 * 3600


@route(access="admin", writes=True)
def exec_command(model: ModelScope, request: Exec) -> OperationInfo:
    if not request.command.strip() or "\0" in request.command:
        raise Invalid("no commands specified" if not request.command.strip() else "NUL in command")
    parameters = {"command": request.command, "timeout": timeout_parameter(request.timeout)}
    with starting_tasks():
        units = [receiving_unit(model, name) for name in request.units]
    for name in request.applications:
        of_application = model.find(Unit, application=model.application(name).name)
        units += sorted(of_application, key=lambda unit: natural_order(unit.name))
    machines = [model.machine(name).id for name in request.machines]
    if request.all:
        machines += sorted(model.pluck(Machine, lambda m: m.id), key=natural_order)
    if not units and not machines:
        raise Conflict("there is nothing to run the command on", cure="name a unit or a machine")
    receivers = {name: name for name in machines} | {unit.name: unit.machine for unit in units}
    # A command on a unit has a hook's context, so it takes its turn with the hooks.
    tasks = (
        (name, machine, request.parallel and name == machine) for name, machine in receivers.items()
    )
    return enqueue(model, EXEC_ACTION, parameters, request.execution_group, tasks)


def timeout_parameter(seconds: float) -> int:
    """In nanoseconds, as Juju has it."""
    if not 0 <= seconds <= _LONGEST_TIMEOUT:
        raise Invalid("the timeout must be between 0 and a year")
    return int(seconds * 1e9)


@contextmanager
def starting_tasks() -> Iterator[None]:
    """Jubilant knows a missing unit or action by "task failed" with nothing on stdout."""
    try:
        yield
    except NotFound as error:
        raise NotFound(f"the task failed to start: {error.cause}", cure=error.cure) from None


def receiving_unit(model: ModelScope, name: str) -> Unit:
    """The unit of this name, where "application/leader" is a name too."""
    application, _, number = name.partition("/")
    if number != "leader":
        return model.unit(name)
    if leader := model.application(application).leader:
        return model.unit(leader)
    hosts = model.pluck(Unit, lambda u: u.machine, application=application)
    for stopped in model.find(Machine, id=hosts, power=HALTED, limit=1):
        with failing_to(f'determine the leader of "{application}"'):
            require_running(stopped)
    raise Conflict(
        f'could not determine leader for "{application}": no agent of its units is up',
        cure=f"run 'grigri wait {application}' first",
    )


@route(access="read", writes=False)
def find_leader(model: ModelScope, request: FindLeader) -> str:
    return receiving_unit(model, f"{request.application}/leader").name


def enqueue(
    model: ModelScope,
    action: str,
    parameters: dict[str, Any],
    group: str,
    receivers: Iterable[tuple[str, str, bool]],
) -> OperationInfo:
    """Add an operation. Each receiver is a name, its machine, and whether it runs in parallel."""
    each = list(receivers)
    stopped = {machine.id: machine for machine in model.find(Machine, power=HALTED)}
    if each and all(machine in stopped for _, machine, _ in each):
        require_running(stopped[each[0][1]])
    # As in Juju, operations and tasks share one sequence.
    number = model.next_number("task", len(each) + 1, first=1)
    tags = (machine_tag(name) if name == machine else unit_tag(name) for name, machine, _ in each)
    summary = clipped(f"{action} run on {','.join(tags)}")
    operation = model.insert(Operation(number, summary, model.now))
    tasks = [
        Task(n, operation.id, name, machine, action, parameters, parallel, group, model.now)
        for n, (name, machine, parallel) in enumerate(each, number + 1)
    ]
    tasks = [_not_run(t, stopped[t.machine]) if t.machine in stopped else t for t in tasks]
    model.insert_all(tasks)
    for task in tasks:
        model.wake_machine(task.machine)
    return OperationInfo(operation.id, summary, [task_info(model, task) for task in tasks])


def _not_run(task: Task, stopped: Machine) -> Task:
    """It fails at once, and holds up no other receiver."""
    return replace(task, status="failed", message=stopped_reason(stopped), completed=task.enqueued)


@route(access="read", writes=False)
def await_operation(
    model: ModelScope, request: AwaitOperation
) -> OperationInfo | KeepWaiting[OperationInfo]:
    operation = model.get(Operation, request.id)
    if operation is None:
        raise NotFound(f'operation "{request.id}" not found')
    only: dict[str, Any] = {} if request.task is None else {"id": request.task}
    tasks = model.find(Task, operation=operation.id, order=[columns(Task).id], **only)
    seen = request.messages_seen or {}
    infos = [task_info(model, task, seen.get(task.id, 0)) for task in tasks]
    has_news = request.messages_seen is not None and any(each.log for each in infos)
    info = OperationInfo(operation.id, operation.summary, infos)
    return (
        KeepWaiting(info) if any(t.status in UNFINISHED for t in tasks) and not has_news else info
    )


@route(access="agent", writes=True)
def start_task(model: AgentScope, request: StartTask) -> bool:
    model.check_history(request.history)
    task = own_task(model, request.id)
    if task and task.status == "pending":
        task = model.update(task, status="running", started=model.now)
    return task is not None and task.status == "running"


@route(access="agent", writes=True)
def finish_task(model: AgentScope, request: FinishTask) -> None:
    model.check_history(request.history)
    task = own_task(model, request.id)
    if task and task.status == "pending" and request.history is None and model.record.restored:
        return  # An agent of 0.1.0 has ended the task that had this id before the restore.
    if task and task.status in UNFINISHED:
        model.update(
            task,
            status=request.status,
            results=request.results,
            message=clipped(request.message),
            completed=model.now,
            log=_log_after(model, task, 0),
            log_lines=0,
        )
        if task.log_lines:
            model.delete_where(TaskLogLine, task=task.id)
        model.wake_machine(task.machine)


def own_task(model: AgentScope, number: int) -> Task | None:
    task = model.get(Task, number)
    if task and task.machine != model.caller.id:
        raise Denied(f"task {number} is not for machine {model.caller.id}")
    return task


def _log_after(model: ModelScope, task: Task, seen: int) -> tuple[TaskMessage, ...]:
    if not task.log_lines or seen >= len(task.log) + task.log_lines:
        return task.log[seen:]
    position = columns(TaskLogLine).position
    lines = model.find(TaskLogLine, position >= seen, task=task.id, order=[position])
    return (*task.log[seen:], *(TaskMessage(line.time, line.message) for line in lines))


def task_info(model: ModelScope, task: Task, messages_seen: int = 0) -> TaskInfo:
    return TaskInfo(
        id=task.id,
        operation=task.operation,
        receiver=task.receiver,
        action=task.action,
        parameters=task.parameters,
        status=task.status,
        message=task.message,
        results=task.results,
        log=_log_after(model, task, messages_seen),
        enqueued=task.enqueued,
        started=task.started,
        completed=task.completed,
    )


@formatter(Task)
def format_task(_model: ModelScope, old: Task | None, new: Task | None) -> Iterator[str]:
    """Parameters and commands may hold secrets, and are left out."""
    if new and not old and new.status in UNFINISHED:
        action = "a command" if new.action == EXEC_ACTION else new.action
        yield f"run {action} on {_shown_receiver(new)} as task {new.id}"
    elif old and new and old.status != new.status:
        yield f"cancel task {new.id} on {_shown_receiver(new)}"


def _shown_receiver(held: Task) -> str:
    return f"machine {held.machine}" if held.receiver == held.machine else held.receiver
