"""Reading every entity of a model, with one query for each kind."""

from collections import defaultdict

from grigri import JUJU_VERSION
from grigri.domain.tasks import UNFINISHED
from grigri.operations.derived_status import application_status, workload_status
from grigri.operations.models.models import get_model_config, model_status
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.status.entities import documents
from grigri.operations.status.entities.departed import departed_entities
from grigri.operations.status.entities.machines import machine_entity
from grigri.operations.status.entities.offers import offer_entities, remote_entities
from grigri.operations.status.selection import select
from grigri.store.records.annotations import Annotations
from grigri.store.records.applications import Application, Unit
from grigri.store.records.history import StatusEvent
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Relation, Side
from grigri.store.records.tasks import Task
from grigri.store.tables import columns
from grigri.wire.entities import Bookmark, Entities, ReadEntities, Snapshot
from grigri.wire.models import GetModelConfig
from grigri.wire.requests import Document

_FIRST_TASKS = 100  # how far back a new reader is told of tasks that have ended


@route(access="read", writes=False)
def read_entities(model: ModelScope, request: ReadEntities) -> Snapshot:
    entities = _standing(model, request.selectors)
    event, task = _last_id(model, StatusEvent), _last_id(model, Task)
    after = request.after or Bookmark(event, task - _FIRST_TASKS, ())
    column = columns(Task)
    news = (column.id > after.task) | column.id.in_(after.open_tasks)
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
        news | column.status.in_(UNFINISHED),
    )
    tasks = [documents.TaskRow(*row) for row in sorted(rows)]
    entities["action"] = {str(each.id): documents.action_entity(each) for each in tasks}
    still_open = tuple(each.id for each in tasks if each.status in UNFINISHED)
    departed = departed_entities(model, entities, after.event)
    return Snapshot(model.revision, entities, Bookmark(event, task, still_open), departed)


def _standing(model: ModelScope, selectors: tuple[str, ...]) -> Entities:
    machines = {each.id: each for each in model.find(Machine)}
    applications = {each.name: each for each in model.find(Application, remote=False)}
    units = sorted(model.find(Unit), key=lambda unit: (unit.created, len(unit.name), unit.name))
    chosen = select(selectors, machines, list(applications.values()), units)
    shown = [each for each in applications.values() if each.name in chosen.applications]
    workloads = {unit.name: workload_status(unit, machines[unit.machine]) for unit in units}
    workloads_of = defaultdict(list)
    for unit in units:
        workloads_of[unit.application].append(workloads[unit.name])
    return {
        "model": {model.record.uuid: _model(model)},
        "charm": {each.charm: documents.charm_entity(model.charm(each.charm)) for each in shown},
        "machine": {name: machine_entity(machines[name]) for name in sorted(chosen.machines)},
        "application": {
            each.name: documents.application_entity(
                model, each, application_status(each, workloads_of[each.name])
            )
            for each in shown
        },
        "remoteApplication": remote_entities(model),
        "applicationOffer": offer_entities(model),
        "unit": {
            unit.name: documents.unit_entity(
                unit, applications[unit.application], machines[unit.machine], workloads[unit.name]
            )
            for unit in units
            if unit.name in chosen.units
        },
        "relation": _relations(model, {each.name for each in shown}),
        "annotation": _annotations(model, shown),
    }


def _model(model: ModelScope) -> Document:
    record, cloud, status = model.record, model.cloud_binding.spec, model_status(model)
    config = get_model_config(model, GetModelConfig())
    return {
        "name": record.name,
        "type": "iaas",
        "life": record.life,
        "owner": record.owner,
        "controller-uuid": model.controller.uuid,
        "cloud": cloud.name,
        "cloud-region": cloud.region,
        "version": JUJU_VERSION,
        "config": {key: setting.value for key, setting in config.items()},
        "status": documents.status_info(status.state, status.message, record.since),
        "constraints": record.constraints.as_document(),
        "sla": {"level": "unsupported", "owner": ""},
    }


def _relations(model: ModelScope, applications: set[str]) -> dict[str, Document]:
    sides = defaultdict(list)
    for side in model.find(Side):
        sides[side.relation].append(side)
    return {
        str(each.id): documents.relation_entity(each, sides[each.id])
        for each in model.find(Relation)
        if any(side.application in applications for side in sides[each.id])
    }


def _annotations(model: ModelScope, applications: list[Application]) -> dict[str, Document]:
    held = {f"application-{each.name}": each.annotations for each in applications}
    for each in model.find(Annotations):
        kind = "unit" if each.unit else "machine" if each.machine else "model"
        held[f"{kind}-{each.entity.replace('/', '-') or model.record.uuid}"] = each.data
    return {tag: {"tag": tag, "annotations": notes} for tag, notes in held.items() if notes}


def _last_id(model: ModelScope, kind: type[StatusEvent | Task]) -> int:
    newest = model.find(kind, order=[columns(kind).id.desc()], limit=1)
    return newest[0].id if newest else -1
