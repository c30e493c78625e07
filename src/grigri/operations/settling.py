"""Whether a model has settled: machines started, agents idle, no hook due, nothing half gone."""

from dataclasses import dataclass, field
from typing import TypeVar

import sqlalchemy as sa

from grigri.domain.errors import NotFound
from grigri.domain.names import application_of, is_machine, natural_order
from grigri.operations.scope import Held, ModelScope
from grigri.operations.shown import agent_status, waiting_for
from grigri.operations.storage.lifecycle import unsettled_storage
from grigri.store.records.applications import Application, Unit
from grigri.store.records.history import StatusEvent
from grigri.store.records.jobs import Job
from grigri.store.records.machines import Machine
from grigri.store.records.models import Counter
from grigri.store.records.relations import Relation
from grigri.store.tables import columns
from grigri.store.transaction import Condition
from grigri.wire.status import AwaitSettled, Progress

R = TypeVar("R")

_MAX_LINES = 20
# A partial index serves only a query that spells out its condition.
_DYING = sa.literal_column("'dying'", sa.Text)


@dataclass
class _Findings:
    failures: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)


def await_settled(model: ModelScope, request: AwaitSettled) -> Progress | Held[Progress]:
    for name in request.names:
        _check_was_known(model, name)
    found = _Findings()
    _look_at_machines(model, request.names, found)
    _look_at_units(model, request.names, found)
    _look_at_removals(model, request.names, found)
    failures, pending = unsettled_storage(model, request.names, _MAX_LINES)
    found.failures += failures
    found.pending += pending
    for name in model.pluck(Job, "subject", kind="mirror"):
        found.pending.append(f"{name}: telling its model of a change")
    progress = Progress(model.revision, _few(found.failures), _few(found.pending))
    moved_on = request.since is not None and model.revision > request.since
    return progress if found.failures or not found.pending or moved_on else Held(progress)


def _check_was_known(model: ModelScope, name: str) -> None:
    """Something that has been removed is settled, and a name that never existed is a mistake."""
    try:
        (model.machine if is_machine(name) else model.unit if "/" in name else model.application)(
            name
        )
    except NotFound:
        if not model.exists(StatusEvent, entity=name) and not model.get(Counter, f"unit-{name}"):
            raise


def _named_units(names: tuple[str, ...]) -> list[Condition]:
    unit = columns(Unit)
    if not names:
        return []
    return [unit.name.in_(names) | unit.application.in_(names) | unit.machine.in_(names)]


def _some(model: ModelScope, kind: type[R], key: str, *conditions: Condition) -> list[R]:
    """No more than can be shown, as thousands may be unsettled and this runs at each commit."""
    return model.find(kind, *conditions, order=[columns(kind)[key]], limit=_MAX_LINES)


def _unsettled_machines(model: ModelScope, names: tuple[str, ...]) -> list[Machine]:
    machine, named = columns(Machine), []
    ways = [machine.failed == sa.true(), machine.up == sa.false(), machine.life == _DYING]
    if names:
        hosts = model.exists_for(Unit, columns(Unit).machine == machine.id, *_named_units(names))
        named.append(machine.id.in_(names) | hosts)
        if failed := model.pluck(Machine, "id", failed=True):
            ways.append(machine.parent.in_(failed) & ~machine.up)
    found = {m.id: m for way in ways for m in _some(model, Machine, "id", way, *named)}
    return [found[name] for name in sorted(found, key=natural_order)]


def _unsettled_units(model: ModelScope, names: tuple[str, ...]) -> list[Unit]:
    unit, named = columns(Unit), _named_units(names)
    ways = unit.failure.is_not(None), unit.settled < unit.due, unit.life == _DYING
    found = {u.name: u for way in ways for u in _some(model, Unit, "name", way, *named)}
    return [found[name] for name in sorted(found, key=natural_order)]


def _look_at_machines(model: ModelScope, names: tuple[str, ...], found: _Findings) -> None:
    for each in _unsettled_machines(model, names):
        # A container that waits for a failed host has failed with it.
        host = model.one(Machine, each.parent) if each.parent and names else each
        cause = host if host.status.state == "error" else each
        if cause.status.state == "error":
            verb = "remove-machine" if cause.life == "dying" else "retry-provisioning"
            cure = f"mend that, then run 'grigri {verb} {cause.id}'"
            found.failures.append(f"machine {cause.id} failed: {cause.status.message}; {cure}")
        else:
            reason = "being removed" if each.up else each.status.message
            found.pending.append(f"machine {each.id}: {reason}")


def _look_at_units(model: ModelScope, names: tuple[str, ...], found: _Findings) -> None:
    for each in _unsettled_units(model, names):
        if each.failure:
            last_words = each.failure.output.strip().rpartition("\n")[2].strip()
            cause = ": ".join(filter(None, [each.failure.message, each.failure.cause, last_words]))
            cure = f"see 'grigri debug-log -i {each.name}', then run 'grigri resolved {each.name}'"
            found.failures.append(f"{each.name}: {cause}; {cure}")
        elif len(found.pending) < _MAX_LINES:
            machine = model.one(Machine, each.machine)
            reason = agent_status(each, machine).message if machine.up else waiting_for(machine)
            found.pending.append(f"{each.name}: {reason or 'being removed'}")


def _look_at_removals(model: ModelScope, names: tuple[str, ...], found: _Findings) -> None:
    applications = {application_of(name) for name in names}
    for name in model.pluck(Application, "name", life="dying"):
        if not names or name in names:
            found.pending.append(f"{name}: being removed")
    for key in model.pluck(Relation, "key", life="dying"):
        if not names or applications & {end.partition(":")[0] for end in key.split()}:
            found.pending.append(f"relation {key}: being removed")
    if model.record.life == "dying" and not names:
        found.pending.append(f"model {model.record.name}: being destroyed")


def _few(lines: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(lines))[:_MAX_LINES]
