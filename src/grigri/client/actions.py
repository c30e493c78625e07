"""Running an action on one unit, to its end."""

import time
from collections.abc import Mapping

from grigri.client.api import Client
from grigri.client.tasks import follow_tasks
from grigri.client.waiting import Failed, TimedOut
from grigri.domain.errors import escaped, quoted
from grigri.domain.tasks import UNFINISHED
from grigri.wire.tasks import RunAction, TaskInfo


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
    operation = client.call(RunAction((unit,), action, dict(parameters or {})))
    (task,) = follow_tasks(client, operation.tasks, deadline)
    subject = f"action {quoted(action)} on {task.receiver}"
    cure = f"see 'grigri show-task {task.id}'"
    if task.status in UNFINISHED:
        raise TimedOut(f"timed out after {timeout:g}s waiting for {subject}", cure=cure)
    if task.status != "completed":
        raise Failed(f"{subject} ended as {task.status}: {escaped(task.message)}", cure=cure)
    return task
