"""The pruner: an hourly job that trims results and history, and deletes what nothing uses."""

from typing import Any

import sqlalchemy as sa

from grigri.domain.controller_config import size_in_bytes
from grigri.domain.tasks import UNFINISHED
from grigri.domain.times import parse_duration
from grigri.operations.applications.charms import UNUSED_SECONDS
from grigri.operations.controller.clouds import delete_former_users_credentials
from grigri.operations.controller_settings import controller_config
from grigri.operations.marks import prune_marks
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.operations.secrets.cross_model import prune_secret_updates
from grigri.store.blobs import delete_unused_blobs
from grigri.store.records.jobs import Job
from grigri.store.records.logs import AuditEntry, StatusEvent
from grigri.store.records.tasks import Operation, Task
from grigri.store.tables import columns

PRUNE_SECONDS = 3600  # between two runs
_TIME_TO_COLLECT = 60  # A result this fresh stays, as its user may not have read it yet.
_ROW_OVERHEAD = 100


def prune(model: ModelScope, _subject: str) -> float:
    _prune_operations(model)
    _prune_status_history(model)
    prune_marks(model)
    prune_secret_updates(model)
    if age := parse_duration(controller_config(model)["audit-log-max-age"]):
        model.delete_where(AuditEntry, columns(AuditEntry).time < model.now - age)
    delete_unused_blobs(model, uploaded_before=model.now - UNUSED_SECONDS)
    if model.record.name == CONTROLLER_MODEL:
        scope = ControllerScope(model.session, model.context)
        polled = model.pluck(Job, lambda j: j.subject, kind="survey", attempts=0)
        delete_former_users_credentials(scope, model.now - PRUNE_SECONDS, polled)
    return model.now + PRUNE_SECONDS


def _prune_operations(model: ModelScope) -> None:
    operation, task = columns(Operation), columns(Task)
    oldest = _oldest_kept(model, "max-action-results-age")
    texts = [task.parameters, task.results, task.log, task.message]
    surplus = _last_surplus(model, task.operation, texts, "max-action-results-size")
    in_use = task.status.in_(UNFINISHED) | (task.completed > model.now - _TIME_TO_COLLECT)
    busy = model.exists_for(Task, task.operation == operation.id, in_use)
    model.delete_where(Operation, (operation.enqueued < oldest) | (operation.id <= surplus), ~busy)


def _prune_status_history(model: ModelScope) -> None:
    event = columns(StatusEvent)
    oldest = _oldest_kept(model, "max-status-history-age")
    surplus = _last_surplus(model, event.id, [event.message], "max-status-history-size")
    model.delete_where(StatusEvent, (event.since < oldest) | (event.id <= surplus))


def _oldest_kept(model: ModelScope, setting: str) -> float:
    age = parse_duration(model.config[setting])
    return model.now - age if age else 0


def _last_surplus(
    model: ModelScope, number: sa.Column[int], texts: list[sa.Column[Any]], setting: str
) -> int:
    """The highest number that must go for the later rows to fit the setting; -1 if all do."""
    if not (most := size_in_bytes(model.config, setting)):
        return -1
    size = sum((sa.func.length(text, type_=sa.Integer) for text in texts), start=_ROW_OVERHEAD)
    total = sa.func.sum(size).over(order_by=number.desc())
    rows = (
        sa.select(number.label("number"), total.label("total"))
        .where(number.table.c.model == model.record.uuid)
        .subquery()
    )
    limit = sa.literal(most, sa.BigInteger)
    query = sa.select(sa.func.coalesce(sa.func.max(rows.c.number), -1)).where(rows.c.total > limit)
    return int(model.session.connection.execute(query).scalar_one())
