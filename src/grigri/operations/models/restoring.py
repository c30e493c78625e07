"""Making a restored model fit for agents that have lived on since its backup."""

from collections.abc import Mapping

from grigri.domain.tasks import UNFINISHED
from grigri.store.model import ModelTransaction
from grigri.store.records.relations import Member, Side
from grigri.store.records.tasks import Task

# Agents keep notes and data under these numbers, so those given since the backup are skipped.
_SKIPPED_NUMBERS = {"task": 100_000, "relation": 1000, "storage": 1000}
_TASK_MESSAGE = "the controller was restored from a backup; this task may or may not have run"


def advance_past_agents(model: ModelTransaction, counters: Mapping[str, int]) -> None:
    """A hook's sequence number stays as it is: only one that is behind its agent's is harmless."""
    # No model changes a million times a second, so this also passes any earlier restore's.
    model.revision = max(model.revision, int(model.now * 1_000_000))
    model.change_model(restored=model.revision)
    # Agents cache relation data by version, and may hold some that no longer exists.
    model.update_where(Side, {"version": model.revision})
    model.update_where(Member, {"version": model.revision, "changed": model.revision})
    for name, count in _SKIPPED_NUMBERS.items():
        model.next_number(name, count)
    for name, given in counters.items():  # as the replaced store had them
        model.next_number(name, max(given - model.next_number(name, 0), 0))
    ended = {"status": "failed", "message": _TASK_MESSAGE, "completed": model.now}
    model.update_where(Task, ended, status=UNFINISHED)
