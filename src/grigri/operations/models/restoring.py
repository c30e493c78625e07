"""Starting a new history of a model, for agents that have lived on since its backup.

A restore moves the model's revision to a range that no earlier history has used. The first revision
of that range, `Model.restored`, is the history's id. The controller refuses what an agent decided
in another history, and an agent that sees a new id reconciles its journals with the view
(`agent/unit/history.py`). So numbers such as those of units and relations can be used again.
"""

import os
from dataclasses import dataclass, field

from grigri.clouds.settings import default_config
from grigri.domain.names import application_of
from grigri.domain.tasks import UNFINISHED
from grigri.operations.agents.leadership import postpone_election
from grigri.operations.networking.firewalls import firewalls_changed, manages_firewalls
from grigri.store.model import ModelTransaction
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Heartbeat, Machine
from grigri.store.records.models import Counter
from grigri.store.records.relations import Member, Side
from grigri.store.records.secrets import SecretConsumer
from grigri.store.records.tasks import Task

_SKIPPED_STORAGE = 1000
_CLOCK_NUMBERS_SINCE = 1_767_225_600  # 2026, so that they have at most nine digits for decades
_HIGHEST_CLOCK_NUMBER = 900_000_000
_TASK_MESSAGE = "the controller was restored from a backup; this task may or may not have run"


@dataclass
class Replaced:
    """What is known of the model that a restore replaces. Nothing, if its store was lost."""

    revision: int | None = None
    counters: dict[str, int] = field(default_factory=dict)
    leaders: dict[str, str] = field(default_factory=dict)  # each one's machine
    elections: set[str] = field(default_factory=set)  # the applications that had one postponed
    stopped_by: dict[str, str] = field(default_factory=dict)  # by launch token, for every machine

    @property
    def is_lost(self) -> bool:
        return self.revision is None


def start_history(model: ModelTransaction, replaced: Replaced) -> None:
    # The random part keeps two restores apart even if the clock is wrong and the store is lost.
    past = max(model.revision, replaced.revision or 0, int(model.now * 1_000_000))
    model.revision = past + 1 + int.from_bytes(os.urandom(5))
    model.change_model(restored=model.revision, snapshot_history=None)
    model.update_where(Unit, {"sequence": 0, "due": model.revision})
    # Any of this may differ from what a unit last read, so its hooks hear of it again.
    model.update_where(Side, {"version": model.revision})
    model.update_where(Member, {"version": model.revision, "changed": model.revision})
    model.update_where(SecretConsumer, {"notice": model.revision})
    ended = {"status": "failed", "message": _TASK_MESSAGE, "completed": model.now}
    model.update_where(Task, ended, status=UNFINISHED)
    model.put(Counter("log", model.revision))  # past the cursor of whoever follows the log
    _skip_numbers_in_use(model, replaced)
    _reconfigure_instances(model)
    _respect_stops(model, replaced)
    _respect_leases(model, replaced)


def _skip_numbers_in_use(model: ModelTransaction, replaced: Replaced) -> None:
    """Newer instances keep their host names, storage its content, and a client may await a task."""
    model.next_number("storage", _SKIPPED_STORAGE)
    counters = _counters_by_clock(model) if replaced.is_lost else replaced.counters
    for name, given in counters.items():
        if name in ("machine", "storage", "task") or name.startswith("machine-"):
            model.next_number(name, max(given - model.next_number(name, 0), 0))


def _counters_by_clock(model: ModelTransaction) -> dict[str, int]:
    """With no store to ask, only the clock is ahead of every history: it counts one a second."""
    hosts = model.pluck(Machine, lambda m: m.id, parent=None)
    containers = [f"machine-{host}-{kind}" for host in hosts for kind in ("lxd", "kvm")]
    number = min(int(model.now) - _CLOCK_NUMBERS_SINCE, _HIGHEST_CLOCK_NUMBER)
    return dict.fromkeys(["machine", "storage", "task", *containers], number)


def _reconfigure_instances(model: ModelTransaction) -> None:
    """A port that was exposed since the backup must close again, and an LXD profile go back."""
    rows = model.pluck(Machine, lambda m: (m.id, m.token), hosted=False, runs_controller=False)
    launched = [name for name, token in rows if token]  # Its instance may have come since.
    if manages_firewalls(default_config() | model.record.config):
        firewalls_changed(model, launched)
    for name in launched:
        model.schedule("profiles", name)


def _respect_stops(model: ModelTransaction, replaced: Replaced) -> None:
    """A restore neither starts a machine that has been stopped, nor stops one that was started."""
    for machine in model.find(Machine, life="alive", failed=False):
        stopped_by = replaced.stopped_by.get(machine.token or "")
        if stopped_by is None or not (machine.hostname and machine.instance_id):
            continue
        if stopped_by != machine.stopped_by:
            model.update(machine, stopped_by=stopped_by)
        if stopped_by and not machine.is_halted:
            model.update(machine, power="draining", stopped_at=model.revision, boot_deadline=None)
        elif machine.is_halted and not stopped_by:
            model.update(machine, power="starting")
        else:
            continue
        model.schedule("power", machine.id)


def _respect_leases(model: ModelTransaction, replaced: Replaced) -> None:
    """A lease may still be running, so the lead cannot simply go back to the backup's leader."""
    leaders = {application_of(unit): unit for unit in replaced.leaders}
    # The lease that a handover in the backup waited for may since have been renewed.
    model.update_where(Application, {"successor": None, "handover": 0})
    for name in model.pluck(Application, lambda a: a.name, remote=False):
        leader = leaders.get(name)
        if leader and _is_known(model, leader, machine := replaced.leaders[leader]):
            model.update_where(Application, {"leader": leader}, name=name)
            model.put(Heartbeat(machine, model.now))
            model.schedule("presence")
        elif leader or replaced.is_lost or name in replaced.elections:
            postpone_election(model, name)


def _is_known(model: ModelTransaction, unit: str, machine: str) -> bool:
    """Whether the backup has that unit there, and knows its agent."""
    is_there = model.exists(Unit, name=unit, machine=machine)
    return is_there and bool(model.one(Machine, machine).hostname)
