"""Requests that run actions and commands, and follow their tasks."""

from dataclasses import field
from typing import Any

from grigri.domain.charm import Action
from grigri.domain.frozen import frozen
from grigri.domain.tasks import TaskMessage, TaskState
from grigri.wire.requests import AgentRequest, ModelRequest


@frozen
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


@frozen
class OperationInfo:
    id: int
    summary: str
    tasks: list[TaskInfo]


@frozen
class Exec(ModelRequest[OperationInfo]):
    command: str  # for a shell
    units: tuple[str, ...] = ()  # also "application/leader"
    applications: tuple[str, ...] = ()
    machines: tuple[str, ...] = ()
    all: bool = False
    timeout: float = 0  # seconds until the command is killed; 0: never
    parallel: bool = True  # on a machine: without the machine lock
    execution_group: str = ""


@frozen
class FireHook(ModelRequest[OperationInfo]):
    """Run one hook as a task. What is left out is inferred, if there is only one choice."""

    unit: str  # also "application/leader"
    hook: str  # like "config-changed" or "db-relation-joined"
    relation: int | None = None
    remote_unit: str = ""  # for relation-changed, an application's name stands for its own data
    storage: str = ""  # an id, like data/0
    secret: str = ""  # a URI, an id or a label
    revision: int | None = None  # of the secret
    timeout: float = 0  # seconds until the hook is killed; 0: never


@frozen
class AwaitOperation(ModelRequest[OperationInfo]):
    """A long poll, held until every task has ended.

    With `messages_seen`, which counts by task, any later message ends it too, and the reply's logs
    hold only those.
    """

    id: int
    messages_seen: dict[int, int] | None = None
    wait: float = 0
    task: int | None = None  # leave the operation's other tasks out


@frozen
class RunAction(ModelRequest[OperationInfo]):
    units: tuple[str, ...]  # also "application/leader"
    action: str
    parameters: dict[str, Any] = field(default_factory=dict)


@frozen
class ListActions(ModelRequest[dict[str, Action]]):
    application: str


@frozen
class ListOperations(ModelRequest[list[OperationInfo]]):
    """The newest that match, oldest first, without their results and logs."""

    applications: tuple[str, ...] = ()
    receivers: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()
    limit: int = 50
    offset: int = 0
    from_oldest: bool = False  # count the limit and the offset from the other end


@frozen
class ShowTask(ModelRequest[TaskInfo]):
    id: int


@frozen
class CancelTasks(ModelRequest[list[TaskInfo]]):
    ids: tuple[int, ...]


@frozen
class FindDebugTarget(ModelRequest[str]):
    """The unit's own name, if its charm can run each of these hooks and actions."""

    unit: str
    names: tuple[str, ...] = ()


@frozen
class LogTask(AgentRequest[None]):
    id: int
    position: int  # how many messages came before, so that a repeated request adds nothing
    message: str
