"""Following a model: its revision, and a snapshot with what else Juju's watchers are told."""

from grigri.domain.names import application_of, is_machine
from grigri.domain.tasks import UNFINISHED
from grigri.operations.models.models import get_model_config
from grigri.operations.offers.lookup import saas_status
from grigri.operations.route import route
from grigri.operations.scope import KeepWaiting, ModelScope
from grigri.operations.status.snapshot import read_snapshot
from grigri.store.records.annotations import Annotations
from grigri.store.records.applications import Application
from grigri.store.records.logs import StatusEvent
from grigri.store.records.offers import Saas
from grigri.store.records.tasks import Task
from grigri.store.tables import columns
from grigri.wire.changes import (
    AwaitChange,
    Bookmark,
    Departed,
    ModelChanges,
    ReadChanges,
    TaskSummary,
    offers_digest,
)
from grigri.wire.models import GetModelConfig
from grigri.wire.snapshot import ModelSnapshot, ReadSnapshot

_FIRST_TASKS = 100  # how far back a new reader is told of tasks that have ended


@route(access="read", writes=False)
def await_change(model: ModelScope, request: AwaitChange) -> bool | KeepWaiting[bool]:
    """Every change that a user can see raises the revision, but that of a consumed offer."""
    if model.record.revision != request.since:
        return True
    consumed = model.find(Saas) if request.offers else ()
    offers = offers_digest({saas.name: saas_status(model, saas) for saas in consumed})
    return offers != request.offers or KeepWaiting(False)


@route(access="read", writes=False)
def read_changes(model: ModelScope, request: ReadChanges) -> ModelChanges:
    snapshot = read_snapshot(model, ReadSnapshot())
    event, task = _last_id(model, StatusEvent), _last_id(model, Task)
    after = request.after or Bookmark(event, task - _FIRST_TASKS, ())
    tasks = _tasks(model, after)
    applications = model.find(Application, remote=False)
    return ModelChanges(
        snapshot,
        {key: each.value for key, each in get_model_config(model, GetModelConfig()).items()},
        {each.name: each.settings for each in applications},
        _annotations(model, applications),
        tasks,
        _departed(model, snapshot, after),
        Bookmark(event, task, tuple(each.id for each in tasks if each.status in UNFINISHED)),
    )


def _last_id(model: ModelScope, kind: type[StatusEvent | Task]) -> int:
    newest = model.find(kind, order=[columns(kind).id.desc()], limit=1)
    return newest[0].id if newest else -1


def _tasks(model: ModelScope, after: Bookmark) -> list[TaskSummary]:
    task = columns(Task)
    wanted = (task.id > after.task) | task.id.in_(after.open_tasks) | task.status.in_(UNFINISHED)
    rows = model.pluck(
        Task,
        lambda t: (
            t.id,
            t.receiver,
            t.action,
            t.status,
            t.message,
            t.enqueued,
            t.started,
            t.completed,
        ),
        wanted,
    )
    return [TaskSummary(*row) for row in sorted(rows)]


def _annotations(model: ModelScope, applications: list[Application]) -> dict[str, dict[str, str]]:
    by_tag = {f"application-{each.name}": each.annotations for each in applications}
    for each in model.find(Annotations):
        kind = "unit" if each.unit else "machine" if each.machine else "model"
        by_tag[f"{kind}-{each.entity.replace('/', '-') or model.record.uuid}"] = each.data
    return {tag: annotations for tag, annotations in by_tag.items() if annotations}


def _departed(model: ModelScope, snapshot: ModelSnapshot, after: Bookmark) -> Departed:
    """As far as the status history tells. A relation's event has its key, and its id as message."""
    events = model.pluck(
        StatusEvent, lambda e: (e.entity, e.message), columns(StatusEvent).id > after.event
    )
    relations = {int(message): entity for entity, message in events if ":" in entity}
    names = {entity for entity, _ in events if ":" not in entity}
    machines = set(filter(is_machine, names))
    applications = set(map(application_of, names - machines))
    present = {each.id for each in snapshot.relations}
    return Departed(
        machines=tuple(sorted(machines - snapshot.machines.keys())),
        applications=tuple(sorted(applications - snapshot.applications.keys())),
        units=tuple(sorted(names - machines - applications - snapshot.units.keys())),
        relations={number: key for number, key in relations.items() if number not in present},
    )
