"""exec: run a command on units or machines."""

import shlex
import time

from grigri.cli.command import (
    COLOR,
    MODEL,
    NO_COLOR,
    UTC,
    Arguments,
    Command,
    Flag,
    Misuse,
    comma_separated,
    duration,
    output_flags,
    switch,
)
from grigri.cli.output import show, show_verbatim
from grigri.cli.render.task_results import plain_output, task_document
from grigri.cli.render.text import plural
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import GrigriError
from grigri.domain.tasks import UNFINISHED
from grigri.wire.requests import MAX_WAIT
from grigri.wire.tasks import AwaitOperation, Exec, OperationInfo, TaskInfo

_DEFAULT_WAIT = 300.0


@Command(
    "<command> [<argument>...]",
    MODEL,
    Flag("unit u", "Units, or application/leader; a list has commas", repeats=True),
    Flag("application app a", "Every unit of these applications", repeats=True),
    Flag("machine", "Machines", repeats=True),
    switch("all", "Every machine"),
    Flag("wait", "How long the command may take (default 5m)", read=duration),
    switch("parallel", "On a machine, do not wait for running hooks", default=True),
    Flag("execution-group", "Commands of one group run one at a time", default=""),
    *output_flags("plain", "json", "yaml"),
    UTC,
    COLOR,
    NO_COLOR,
    lacks="background operator",
)
def exec_command(args: Arguments) -> None:
    """Run a command on units or machines.

    On a unit it runs in a hook's context, with the hook tools. One argument is a line for the
    shell; several are quoted, so each stays one word. Put -- before a command that has options.

    Examples:
        grigri exec --unit web/0 -- ls -l /etc
        grigri exec --all 'uptime | cut -d, -f1'
    """
    request = _exec_request(args)
    deadline = time.monotonic() + request.timeout
    with Client.for_model(args.model) as client:
        tasks = await_tasks(client, client.call(request), deadline)
    if args.format == "plain":
        show_verbatim(args, plain_output(tasks))
    else:
        show(args, {task.receiver: task_document(task, args.utc) for task in tasks})
    if failed := [_failure(task) for task in tasks if _has_failed(task)]:
        raise GrigriError(
            f"the following task{'s' * (len(failed) > 1)} failed: {', '.join(failed)}"
        )


def await_tasks(client: Client, operation: OperationInfo, deadline: float) -> list[TaskInfo]:
    while late := [task.receiver for task in operation.tasks if task.status in UNFINISHED]:
        if (left := deadline - time.monotonic()) <= 0:
            raise GrigriError(
                f"timed out waiting for results from: {', '.join(late)}",
                cure="allow longer with --wait",
            )
        terminal.progress(f"Waiting for {plural(len(late), 'task')} on {', '.join(late)}")
        operation = client.call(AwaitOperation(operation.id, wait=min(left, MAX_WAIT)))
    return operation.tasks


def _exec_request(args: Arguments) -> Exec:
    named = args.unit or args.application or args.machine
    if args.all and named:
        raise Misuse("cannot specify --all and individual machines, applications or units")
    if not (args.all or named):
        raise Misuse("no target specified", cure="use --all, --machine, --application or --unit")
    return Exec(
        command=args.words[0] if len(args.words) == 1 else shlex.join(args.words),
        units=comma_separated(args.unit),
        applications=comma_separated(args.application),
        machines=comma_separated(args.machine),
        all=args.all,
        timeout=args.wait or _DEFAULT_WAIT,
        parallel=args.parallel,
        execution_group=args.execution_group,
    )


def _has_failed(task: TaskInfo) -> bool:
    return task.status != "completed" or bool(task.results.get("return-code"))


def _failure(task: TaskInfo) -> str:
    code = task.results.get("return-code")
    ending = f"with return code {code}" if code else task.status
    reason = f" ({task.message})" if task.message else ""
    return f'id "{task.id}" on {task.receiver} {ending}{reason}'
