"""Waiting for tasks. A reply holds only a log's new messages, so the log is joined here."""

import time
from collections.abc import Callable
from dataclasses import replace

from grigri.client.api import Client
from grigri.domain.tasks import UNFINISHED, TaskMessage
from grigri.wire.requests import MAX_WAIT
from grigri.wire.tasks import AwaitOperation, TaskInfo


def follow_tasks(
    client: Client,
    tasks: list[TaskInfo],
    deadline: float,
    *,
    on_wait: Callable[[list[str]], None] = lambda _receivers: None,
    on_message: Callable[[TaskInfo, TaskMessage], None] = lambda _task, _message: None,
) -> list[TaskInfo]:
    """One task or all of an operation's, once they have ended or as they are at the deadline."""
    logs: dict[int, list[TaskMessage]] = {}
    only = tasks[0].id if len(tasks) == 1 else None
    while (late := late_receivers(tasks)) and (left := deadline - time.monotonic()) > 0:
        on_wait(late)
        seen = {number: len(log) for number, log in logs.items() if log}
        request = AwaitOperation(tasks[0].operation, seen, min(left, MAX_WAIT), only)
        tasks = client.call(request).tasks
        for task in tasks:
            logs.setdefault(task.id, []).extend(task.log)
            for message in task.log:
                on_message(task, message)
    return [replace(task, log=tuple(logs.get(task.id, task.log))) for task in tasks]


def late_receivers(tasks: list[TaskInfo]) -> list[str]:
    """The units and machines whose tasks have yet to end."""
    return [task.receiver for task in tasks if task.status in UNFINISHED]
