"""The results of tasks, as Juju prints them."""

import base64
from collections.abc import Callable

from grigri.cli.render.times import date_and_time, task_time
from grigri.domain.documents import Json
from grigri.domain.names import is_machine, natural_order
from grigri.domain.tasks import UNFINISHED
from grigri.wire.tasks import TaskInfo

Streams = tuple[bytes, bytes]  # stdout and stderr

_OF_THE_PROCESS = ("return-code", "stdout", "stdout-encoding", "stderr", "stderr-encoding")


def task_document(task: TaskInfo, utc: bool) -> Json:
    moments = {"completed": task.completed, "enqueued": task.enqueued, "started": task.started}
    document = {
        "id": str(task.id),
        "log": [f"{task_time(entry.time, utc)} {entry.message}" for entry in task.log],
        "machine" if is_machine(task.receiver) else "unit": task.receiver,
        "message": task.message,
        "results": task.results,
        "status": task.status,
        "timing": {name: task_time(moment, utc) for name, moment in moments.items() if moment},
    }
    return {key: value for key, value in sorted(document.items()) if value}


def cancelled_document(task: TaskInfo) -> Json:
    ended = date_and_time(task.completed, utc=True).removesuffix("Z") if task.completed else "n/a"
    facts = task_document(task, utc=True).items()
    brief = {key: value for key, value in facts if key in ("id", "machine", "status", "unit")}
    return {"action": task.action, "completed at": ended, **brief}


def plain_output(tasks: list[TaskInfo]) -> Streams:
    """What commands printed."""
    return _by_receiver(tasks, lambda _task: "")


def plain_results(tasks: list[TaskInfo]) -> Streams:
    """What actions set, why they failed, and what they printed."""
    return _by_receiver(tasks, _results)


def printed_streams(task: TaskInfo) -> Streams:
    return _printed(task, "stdout"), _printed(task, "stderr")


def _by_receiver(tasks: list[TaskInfo], preface: Callable[[TaskInfo], str]) -> Streams:
    """As in Juju, both streams go to stdout. But binary data would not survive being added to."""
    if len(tasks) == 1:
        (task,) = tasks
        if _is_binary(task):
            return preface(task).encode() + _printed(task, "stdout"), _printed(task, "stderr")
        return preface(task).encode() + _merged(task), b""
    ended = (task for task in tasks if task.status not in UNFINISHED)
    parts = (
        f"{task.receiver}:\n{preface(task)}".encode() + _merged(task) + b"\n"
        for task in sorted(ended, key=lambda task: natural_order(task.receiver))
    )
    return b"".join(parts), b""


def _is_binary(task: TaskInfo) -> bool:
    """A NUL marks data that only happens to be valid UTF-8, such as a tar file of text."""
    return bool(task.results.get("stdout-encoding")) or "\0" in task.results.get("stdout", "")


def _merged(task: TaskInfo) -> bytes:
    streams = (_printed(task, "stdout"), _printed(task, "stderr"))
    return b"".join(each.removesuffix(b"\n") + b"\n" for each in streams if each)


def _results(task: TaskInfo) -> str:
    from grigri.cli.render.yaml_text import to_yaml

    values = {key: value for key, value in task.results.items() if key not in _OF_THE_PROCESS}
    failure = f"Action id {task.id} failed: {task.message}\n" if task.status == "failed" else ""
    return failure + (to_yaml(values) if values else "")


def _printed(task: TaskInfo, stream: str) -> bytes:
    text: str = task.results.get(stream, "")
    is_encoded = task.results.get(f"{stream}-encoding") == "base64"
    return base64.b64decode(text) if is_encoded else text.encode()
