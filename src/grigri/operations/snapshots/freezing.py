"""Freezing a model, so that its rows and its disks are saved or restored as one.

A frozen model takes no change from its users, but to who may use it. Its jobs are held, its agents
begin nothing, and the instance poller records nothing about it.
"""

from grigri.domain.errors import Conflict
from grigri.operations.scope import AgentScope, ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model
from grigri.store.records.snapshots import Snapshot
from grigri.wire.model_snapshots import AWAIT_SETTLED


def freeze(model: ModelScope, snapshot: Snapshot, reason: str) -> None:
    model.change_model(frozen=reason)
    _tell_agents(model)
    model.schedule("snapshot", snapshot.id)


def thaw(model: ModelScope) -> None:
    """No unit counts as settled until it has run what the boot of its machine has made due."""
    model.change_model(frozen="")
    _tell_agents(model)
    for application in set(model.pluck(Unit, lambda u: u.application)):
        model.wake_application(application)


def _tell_agents(model: ModelScope) -> None:
    """To them it is a stop. That also makes the poller drop a listing that it began before now."""
    model.update_where(Machine, {"stopped_at": model.revision}, power=("on", "booting"))
    for machine in model.pluck(Machine, lambda m: m.id):
        model.wake_machine(machine)


def require_thawed(record: Model) -> None:
    if record.frozen:
        raise Conflict(f'the model "{record.name}" is busy {record.frozen}', cure=AWAIT_SETTLED)


def record_drained(model: AgentScope) -> None:
    for snapshot in model.find(Snapshot, model_uuid=model.record.uuid, step="draining"):
        others = tuple(name for name in snapshot.undrained if name != model.caller.id)
        model.update(snapshot, undrained=others)
        if not others:
            model.schedule("snapshot", snapshot.id)
