"""Running an action on one unit, to its end."""

import time
from collections.abc import Mapping
from dataclasses import replace

from grigri.client.api import Client
from grigri.client.waiting import Failed, TimedOut
from grigri.domain.errors import escaped, quoted
from grigri.domain.tasks import UNFINISHED, TaskMessage
from grigri.wire.tasks import AwaitOperation, RunAction, TaskInfo


def run_action(
    client: Client,
    unit: str,
    action: str,
    parameters: Mapping[str, object] | None = None,
    *,
    timeout: float = 60,
) -> TaskInfo:
    """The completed task. One that outlasts the timeout goes on running."""
    deadline = time.monotonic() + timeout
    (task,) = client.call(RunAction((unit,), action, dict(parameters or {}))).tasks
    subject = f"action {quoted(action)} on {task.receiver}"
    cure = f"see 'grigri show-task {task.id}'"
    log: list[TaskMessage] = []
    while task.status in UNFINISHED:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimedOut(f"timed out after {timeout:g}s waiting for {subject}", cure=cure)
        (task,) = client.call(AwaitOperation(task.operation, {task.id: len(log)}, left)).tasks
        log += task.log
    if task.status != "completed":
        raise Failed(f"{subject} ended as {task.status}: {escaped(task.message)}", cure=cure)
    return replace(task, log=tuple(log))
