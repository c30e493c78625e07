"""Waiting for the tasks of `run` and `exec`, and reporting how they end.

Their logs are printed as they come. Jubilant reads the texts here.
"""

import math
from collections.abc import Callable

from grigri.cli.command import Arguments, duration
from grigri.cli.output import show, show_streams
from grigri.cli.render.task_results import Streams, task_document
from grigri.cli.render.text import plural
from grigri.cli.render.times import log_time
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.tasks import follow_tasks, late_receivers
from grigri.domain.errors import GrigriError, Misuse
from grigri.domain.flags import switch
from grigri.domain.tasks import UNFINISHED, TaskMessage
from grigri.wire.tasks import OperationInfo, TaskInfo

BACKGROUND = switch("background", "Print the operation's id, and do not wait for it")


def wait_time(text: str) -> float:
    """The value of --wait. Zero or less is no limit."""
    seconds = duration(text.removeprefix("-"))
    return seconds if seconds and not text.startswith("-") else math.inf


def await_tasks(
    client: Client,
    tasks: list[TaskInfo],
    deadline: float = math.inf,
    *,
    logs: bool = False,
    utc: bool = False,
) -> list[TaskInfo]:
    """Follow them, and say on the terminal how they get on."""

    def show_wait(late: list[str]) -> None:
        terminal.progress(f"Waiting for {plural(len(late), 'task')} on {', '.join(late)}")

    def show_message(task: TaskInfo, entry: TaskMessage) -> None:
        if logs:
            when = log_time(entry.time, utc=utc, date=False, milliseconds=False)
            source = f"{task.receiver}: " if len(tasks) > 1 else ""
            terminal.note(f"{when} {source}{entry.message}")

    return follow_tasks(client, tasks, deadline, on_wait=show_wait, on_message=show_message)


def check_in_time(tasks: list[TaskInfo]) -> None:
    if late := late_receivers(tasks):
        raise GrigriError(
            f"timed out waiting for results from: {', '.join(late)}",
            cure=f"allow longer with --wait, or see 'grigri show-operation {tasks[0].operation}'",
        )


def check_background(args: Arguments) -> None:
    if args.background and args.wait not in (None, math.inf):
        raise Misuse("cannot specify both --wait and --background")


def show_scheduled(args: Arguments, operation: OperationInfo) -> None:
    tasks = ", ".join(f"task {task.id} on {task.receiver}" for task in operation.tasks)
    if args.format != "plain":
        ids = {"operation": str(operation.id)}
        show(args, {task.receiver: {"id": str(task.id), **ids} for task in operation.tasks})
    terminal.note(f"Scheduled operation {operation.id} with {tasks}")
    terminal.note(f"Check operation status with 'grigri show-operation {operation.id}'")


def show_outcome(
    args: Arguments, tasks: list[TaskInfo], plain: Callable[[list[TaskInfo]], Streams]
) -> None:
    """What has ended is printed, even when other tasks are late or have failed."""
    if args.format == "plain":
        show_streams(args, *plain(tasks))
    elif ended := [task for task in tasks if task.status not in UNFINISHED]:
        show(args, {task.receiver: task_document(task, args.utc) for task in ended})
    check_in_time(tasks)
    # As in Juju, `action-fail` in a program that exits with 0 is a result, and not an error.
    if failed := [_failure(task) for task in tasks if not _ran_cleanly(task)]:
        raise GrigriError(
            f"the following task{'s' * (len(failed) > 1)} failed: {', '.join(failed)}"
        )


def _ran_cleanly(task: TaskInfo) -> bool:
    return task.results.get("return-code") == 0 and task.status in ("completed", "failed")


def _failure(task: TaskInfo) -> str:
    code = task.results.get("return-code")
    ending = f"with return code {code}" if code else task.status
    reason = f" ({task.message})" if task.message else ""
    return f'id "{task.id}" on {task.receiver} {ending}{reason}'
