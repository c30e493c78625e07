"""The results of tasks, as Juju prints them."""

from collections.abc import Callable

from grigri.cli.render.times import task_time
from grigri.domain.names import is_machine, natural_order
from grigri.domain.tasks import UNFINISHED
from grigri.wire.requests import Document
from grigri.wire.tasks import TaskInfo

_OF_THE_PROCESS = ("return-code", "stdout", "stdout-encoding", "stderr", "stderr-encoding")


def task_document(task: TaskInfo, utc: bool) -> Document:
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


def plain_output(tasks: list[TaskInfo]) -> str:
    """What commands printed."""
    return _by_receiver(tasks, _printed)


def plain_results(tasks: list[TaskInfo]) -> str:
    """What actions set, why they failed, and what they printed."""
    return _by_receiver(tasks, _results)


def _by_receiver(tasks: list[TaskInfo], render: Callable[[TaskInfo], str]) -> str:
    if len(tasks) == 1:
        return render(tasks[0])
    ended = (task for task in tasks if task.status not in UNFINISHED)
    ordered = sorted(ended, key=lambda task: natural_order(task.receiver))
    return "".join(f"{task.receiver}:\n{render(task)}\n" for task in ordered)


def _results(task: TaskInfo) -> str:
    from grigri.cli.render.yaml_text import to_yaml

    values = {key: value for key, value in task.results.items() if key not in _OF_THE_PROCESS}
    failure = f"Action id {task.id} failed: {task.message}\n" if task.status == "failed" else ""
    return failure + (to_yaml(values) if values else "") + _printed(task)


def _printed(task: TaskInfo) -> str:
    streams = (task.results.get("stdout"), task.results.get("stderr"))
    return "".join(text.removesuffix("\n") + "\n" for text in streams if text)
