"""The results of tasks, as Juju prints them."""

from grigri.cli.render.times import task_time
from grigri.domain.names import is_machine, natural_order
from grigri.wire.requests import Document
from grigri.wire.tasks import TaskInfo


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
    """What the commands printed, under each receiver's name when there are several."""
    if len(tasks) == 1:
        return _printed(tasks[0])
    ordered = sorted(tasks, key=lambda task: natural_order(task.receiver))
    return "".join(f"{task.receiver}:\n{_printed(task)}\n" for task in ordered)


def _printed(task: TaskInfo) -> str:
    streams = (task.results.get("stdout"), task.results.get("stderr"))
    return "".join(text.removesuffix("\n") + "\n" for text in streams if text)
