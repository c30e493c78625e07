"""Requests that run commands on units and machines."""

from dataclasses import dataclass
from typing import Any

from grigri.domain.tasks import TaskMessage, TaskState
from grigri.wire.requests import ModelRequest


@dataclass(frozen=True)
class TaskInfo:
    id: int
    operation: int
    receiver: str  # a unit's name or a machine's id
    action: str
    parameters: dict[str, Any]
    status: TaskState
    message: str
    results: dict[str, Any]  # with "return-code", and "stdout" and "stderr" where there is any
    log: tuple[TaskMessage, ...]
    enqueued: float
    started: float | None
    completed: float | None


@dataclass(frozen=True)
class OperationInfo:
    id: int
    summary: str
    tasks: list[TaskInfo]


@dataclass(frozen=True)
class Exec(ModelRequest[OperationInfo]):
    command: str  # for a shell
    units: tuple[str, ...] = ()  # also "application/leader"
    applications: tuple[str, ...] = ()
    machines: tuple[str, ...] = ()
    all: bool = False
    timeout: float = 0  # seconds until the command is killed; 0: never
    parallel: bool = True  # on a machine: without the machine lock
    execution_group: str = ""


@dataclass(frozen=True)
class AwaitOperation(ModelRequest[OperationInfo]):
    """Held until every task has ended, or their logs hold more than `messages_seen`."""

    id: int
    messages_seen: int | None = None
    wait: float = 0
