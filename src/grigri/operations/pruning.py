"""The hourly job that drops old task results and uploads that nothing uses."""

from grigri.domain.durations import parse_duration
from grigri.domain.tasks import UNFINISHED
from grigri.operations.scope import ModelScope
from grigri.store.blobs import drop_unused_blobs
from grigri.store.records.tasks import Operation, Task
from grigri.store.tables import columns

_HOUR = 3600


def prune(model: ModelScope, _subject: str) -> float:
    operation, task = columns(Operation), columns(Task)
    oldest = model.now - parse_duration(model.config["max-action-results-age"])
    busy = model.exists_for(Task, task.operation == operation.id, task.status.in_(UNFINISHED))
    model.delete_where(Operation, operation.enqueued < oldest, ~busy)
    drop_unused_blobs(model, uploaded_before=model.now - _HOUR)
    return model.now + _HOUR
