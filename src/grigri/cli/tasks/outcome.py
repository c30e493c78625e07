"""How `run` and `exec` end: what they print, and when they fail. Jubilant reads these texts."""

from collections.abc import Callable

from grigri.cli.command import Arguments
from grigri.cli.output import show, show_streams
from grigri.cli.render.task_results import Streams, task_document
from grigri.cli.tasks.awaiting import check_in_time
from grigri.cli.terminal import terminal
from grigri.domain.errors import GrigriError, Misuse
from grigri.domain.flags import switch
from grigri.domain.tasks import UNFINISHED
from grigri.wire.tasks import OperationInfo, TaskInfo

BACKGROUND = switch("background", "Print the operation's id, and do not wait for it")


def check_background(args: Arguments) -> None:
    if args.background and args.wait is not None:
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
