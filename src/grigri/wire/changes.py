"""Following a model: waiting for it to change, and reading what a watcher must be told."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from grigri.domain.charm import ConfigValue
from grigri.domain.frozen import frozen
from grigri.domain.status import StatusInfo
from grigri.domain.tasks import TaskState
from grigri.wire.requests import ModelRequest
from grigri.wire.snapshot import ModelSnapshot


@frozen
class AwaitChange(ModelRequest[bool]):
    """A long poll, held while the model is as it was seen. The reply is whether it has changed."""

    since: int = -1  # a revision
    wait: float = 0
    offers: str = ""  # see `offers_digest`


def offers_digest(statuses: Mapping[str, StatusInfo]) -> str:
    """Of the consumed offers' statuses, which change with other models' revisions. "" for none."""
    listed = sorted((name, s.state, s.message, s.since) for name, s in statuses.items())
    return sha256(repr(listed).encode()).hexdigest() if listed else ""


def offers_digest_of(snapshot: ModelSnapshot) -> str:
    return offers_digest({name: r.status for name, r in snapshot.remote_applications.items()})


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
