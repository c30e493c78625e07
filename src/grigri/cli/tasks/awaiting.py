"""Waiting for an operation's tasks, and telling their logs as they come."""

import math
import time

from grigri.cli.render.text import plural
from grigri.cli.render.times import log_time
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import GrigriError
from grigri.domain.tasks import UNFINISHED
from grigri.wire.requests import MAX_WAIT
from grigri.wire.tasks import AwaitOperation, TaskInfo


def await_tasks(
    client: Client,
    tasks: list[TaskInfo],
    deadline: float = math.inf,
    *,
    logs: bool = False,
    utc: bool = False,
) -> list[TaskInfo]:
    """One task or all of an operation's, once they have ended or as they are at the deadline."""
    told = dict.fromkeys((task.id for task in tasks), 0)
    only = tasks[0].id if len(tasks) == 1 else None
    while (late := _late(tasks)) and (left := deadline - time.monotonic()) > 0:
        terminal.progress(f"Waiting for {plural(len(late), 'task')} on {', '.join(late)}")
        seen = sum(told.values()) if logs else None
        request = AwaitOperation(tasks[0].operation, seen, min(left, MAX_WAIT), only)
        tasks = client.call(request).tasks
        for task in tasks if logs else ():
            for entry in task.log[told[task.id] :]:
                when = log_time(entry.time, utc=utc, date=False, milliseconds=False)
                terminal.note(f"{when} {'' if only else f'{task.receiver}: '}{entry.message}")
            told[task.id] = len(task.log)
    return tasks


def check_in_time(tasks: list[TaskInfo]) -> None:
    if late := _late(tasks):
        raise GrigriError(
            f"timed out waiting for results from: {', '.join(late)}",
            cure=f"allow longer with --wait, or see 'grigri show-operation {tasks[0].operation}'",
        )


def _late(tasks: list[TaskInfo]) -> list[str]:
    return [task.receiver for task in tasks if task.status in UNFINISHED]
