"""operations, show-operation, show-task and cancel-task."""

import math
import time
from dataclasses import replace

from grigri.cli.changes import show_plan
from grigri.cli.command import (
    DRY_RUN,
    MODEL,
    UTC,
    Arguments,
    Command,
    comma_separated,
    count,
    output_flags,
)
from grigri.cli.following.task_runs import await_tasks, check_in_time, wait_time
from grigri.cli.output import show, show_streams
from grigri.cli.render.operations import operation_document, operations_table
from grigri.cli.render.task_results import cancelled_document, plain_results, task_document
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import Misuse
from grigri.domain.flags import Flag, switch
from grigri.domain.names import check_application, check_machine, check_unit
from grigri.wire.tasks import (
    AwaitOperation,
    CancelTasks,
    ListOperations,
    OperationInfo,
    ShowTask,
    TaskInfo,
)

_DEFAULT_LIMIT = 50


def _wait_or_look(text: str) -> float:
    """As in Juju, a negative time is here the same as not to wait."""
    seconds = wait_time(text)
    return 0 if text.startswith("-") else seconds


_WAITING = (
    Flag("wait", "Wait this long for it to end; 0 is no limit", read=_wait_or_look),
    switch("watch", "Wait for as long as it takes"),
)


@Command(
    "",
    MODEL,
    Flag(
        "apps applications",
        "Only those on these applications",
        repeats=True,
        completes="application",
    ),
    Flag("units", "Only those on these units", repeats=True, completes="unit"),
    Flag("machines", "Only those on these machines", repeats=True, completes="machine"),
    Flag("actions", "Only those of these actions", repeats=True),
    Flag("status", "Only those with these statuses", repeats=True),
    Flag("limit", "How many to list", read=count, default=_DEFAULT_LIMIT),
    Flag("offset", "How many of the newest to leave out", read=count, default=0),
    *output_flags("plain", "json", "yaml"),
    UTC,
    alias="list-operations",
)
def operations(args: Arguments) -> None:
    """List the latest operations: each is one `run` or `exec`."""
    request = ListOperations(
        tuple(map(check_application, comma_separated(args.apps))),
        (
            *map(check_unit, comma_separated(args.units)),
            *map(check_machine, comma_separated(args.machines)),
        ),
        comma_separated(args.actions),
        comma_separated(args.status),
        args.limit or _DEFAULT_LIMIT,
        args.offset,
    )
    following = request.offset + request.limit
    with Client.for_model(args.model) as client:
        found = client.call(request)
        is_full = len(found) == request.limit
        has_more = is_full and client.call(replace(request, limit=1, offset=following))
    if not found and args.format == "plain":
        terminal.note("no matching operations")
        return
    documents = {str(each.id): operation_document(each, args.utc) for each in found}
    show(args, documents, lambda: operations_table(found, args.utc))
    if has_more:
        terminal.note(f"There are older operations; add --offset {following} or raise --limit")


@Command("<operation>", MODEL, *_WAITING, *output_flags("yaml", "json"), UTC)
def show_operation(args: Arguments) -> None:
    """Show an operation, with the results of its tasks."""
    with Client.for_model(args.model) as client:
        operation = client.call(AwaitOperation(count(args.words[0])))
        tasks = _awaited(args, client, operation.tasks)
    show(args, operation_document(OperationInfo(operation.id, operation.summary, tasks), args.utc))
    if args.wait:
        check_in_time(tasks)


@Command("<task>", MODEL, *_WAITING, *output_flags("plain", "json", "yaml"), UTC)
def show_task(args: Arguments) -> None:
    """Show a task's results."""
    with Client.for_model(args.model) as client:
        [task] = _awaited(args, client, [client.call(ShowTask(count(args.words[0])))])
    if args.format == "plain":
        code = task.results.get("return-code")
        ending = f" with return code {code}" if code else ""
        terminal.note(f"Task {task.id} on {task.receiver}: {task.status}{ending}")
        show_streams(args, *plain_results([task]))
    else:
        show(args, task_document(task, args.utc))
    if args.wait:
        check_in_time([task])


@Command("<task> [<task>...]", MODEL, *output_flags("yaml", "json"), DRY_RUN)
def cancel_task(args: Arguments) -> None:
    """Cancel tasks that are pending, and kill those that are running."""
    request = CancelTasks(tuple(map(count, args.words)))
    with Client.for_model(args.model) as client:
        if args.dry_run:
            show_plan(args, client, request)
            return
        tasks = client.call(request)
    show(args, {"actions": [cancelled_document(task) for task in tasks]})


def _awaited(args: Arguments, client: Client, tasks: list[TaskInfo]) -> list[TaskInfo]:
    if args.watch and args.wait is not None:
        raise Misuse("specify either --watch or --wait but not both")
    deadline = math.inf if args.watch else time.monotonic() + (args.wait or 0)
    return await_tasks(client, tasks, deadline, logs=args.format == "plain", utc=args.utc)
