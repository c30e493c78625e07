"""Following a model: waiting for it to change, and reading what a watcher must be told."""

from typing import Any

from grigri.domain.charm import ConfigValue
from grigri.domain.frozen import frozen
from grigri.domain.tasks import TaskState
from grigri.wire.requests import ModelRequest
from grigri.wire.snapshot import ModelSnapshot


@frozen
class AwaitChange(ModelRequest[int]):
    """A long poll, held while the model's revision is `since`. The reply is its revision."""

    since: int = -1
    wait: float = 0


@frozen
class Bookmark:
    """How far a reader has got in what a model only adds to."""

    event: int  # the last status event
    task: int  # the last task
    open_tasks: tuple[int, ...]  # those up to it that had not ended


@frozen
class TaskSummary:
    """A task, less its parameters, results and log, which can be megabytes."""

    id: int
    receiver: str
    action: str
    status: TaskState
    message: str
    enqueued: float
    started: float | None
    completed: float | None


@frozen
class Departed:
    """What was made or had a status since the bookmark, and is gone."""

    machines: tuple[str, ...]
    applications: tuple[str, ...]
    units: tuple[str, ...]
    relations: dict[int, str]  # their keys


@frozen
class ModelChanges:
    snapshot: ModelSnapshot
    model_config: dict[str, Any]
    application_config: dict[str, dict[str, ConfigValue]]  # only what a user has set
    annotations: dict[str, dict[str, str]]  # by tag
    tasks: list[TaskSummary]  # those that may have changed since the bookmark, or else the newest
    departed: Departed
    bookmark: Bookmark


@frozen
class ReadChanges(ModelRequest[ModelChanges]):
    after: Bookmark | None = None
