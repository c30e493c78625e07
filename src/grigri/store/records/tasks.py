"""Operations, each a user's one `run` or `exec`, and the task that each receiver runs for it."""

from dataclasses import dataclass, field
from typing import Any

from grigri.domain.tasks import TaskMessage, TaskState
from grigri.store.tables import table


@table("operations", key="id")
@dataclass(frozen=True)
class Operation:
    id: int
    summary: str
    enqueued: float


@table(
    "tasks",
    key="id",
    cascade={"operation": "operations.id"},
    indexes=["operation", "machine status"],
)
@dataclass(frozen=True)
class Task:
    id: int
    operation: int
    receiver: str
    machine: str
    action: str
    parameters: dict[str, Any]
    parallel: bool
    execution_group: str
    enqueued: float
    status: TaskState = "pending"
    started: float | None = None
    completed: float | None = None
    message: str = ""
    results: dict[str, Any] = field(default_factory=dict)
    log: tuple[TaskMessage, ...] = ()
    log_lines: int = 0  # how many `TaskLogLine`s follow `log`


@table("task_log_lines", key="task position", cascade={"task": "tasks.id"})
@dataclass(frozen=True)
class TaskLogLine:
    """A message of a running task. When the task ends, they move to its `log` in one write."""

    task: int
    position: int  # how many messages came before
    time: float
    message: str
