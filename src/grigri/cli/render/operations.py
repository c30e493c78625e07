"""Operations, as Juju prints them."""

from grigri.cli.render.table import table
from grigri.cli.render.task_results import task_document
from grigri.cli.render.times import date_and_time, task_time
from grigri.domain.documents import Json
from grigri.domain.tasks import operation_status
from grigri.wire.tasks import OperationInfo, TaskInfo


def operation_document(operation: OperationInfo, utc: bool) -> Json:
    tasks = operation.tasks
    return {
        "summary": operation.summary,
        "status": operation_status([task.status for task in tasks]),
        "action": {"name": tasks[0].action, "parameters": tasks[0].parameters},
        "timing": {name: task_time(moment, utc) for name, moment in _timing(tasks).items()},
        "tasks": {str(task.id): _task(task, utc) for task in tasks},
    }


def operations_table(operations: list[OperationInfo], utc: bool) -> str:
    def row(operation: OperationInfo) -> tuple[object, ...]:
        tasks = operation.tasks
        times = {name: date_and_time(moment, utc) for name, moment in _timing(tasks).items()}
        status = operation_status([task.status for task in tasks])
        ids = ",".join(str(task.id) for task in tasks)
        started, finished = times.get("started"), times.get("completed")
        return operation.id, status, started, finished, ids, operation.summary

    headers = ("ID", "Status", "Started", "Finished", "Task IDs", "Summary")
    return table(headers, map(row, operations), right=("ID",))


def _task(task: TaskInfo, utc: bool) -> Json:
    facts = task_document(task, utc).items()
    return {"host": task.receiver} | {k: v for k, v in facts if k not in ("id", "unit", "machine")}


def _timing(tasks: list[TaskInfo]) -> dict[str, float]:
    moments = {"enqueued": tasks[0].enqueued}
    if starts := [task.started for task in tasks if task.started]:
        moments["started"] = min(starts)
    if len(ends := [task.completed for task in tasks if task.completed]) == len(tasks):
        moments["completed"] = max(ends)
    return moments
