"""`wait`: whether a model has settled, with machines started, agents idle and no hook due."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import sqlalchemy as sa

from grigri.domain.names import application_of, is_machine, natural_order
from grigri.domain.status import StatusInfo
from grigri.domain.tasks import UNFINISHED
from grigri.operations.derived_status import agent_status, waiting_for
from grigri.operations.job_failures import failing_jobs, wait_summary
from grigri.operations.machines.stopped import is_off, is_refused, start_command, stopped_reason
from grigri.operations.networking.firewalls import FIREWALL
from grigri.operations.route import route
from grigri.operations.scope import KeepWaiting, ModelScope
from grigri.operations.status.why.charms import snap_obstacle
from grigri.operations.status.why.controller import concerning, node_causes
from grigri.operations.status.why.machines import machine_cure
from grigri.operations.status.why.rollouts import rollout_causes
from grigri.operations.status_history import check_was_known
from grigri.operations.storage.views import unsettled_storage
from grigri.store.filters import Condition
from grigri.store.records.applications import Application, Unit
from grigri.store.records.jobs import Job
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Relation
from grigri.store.records.tasks import Task
from grigri.store.tables import columns, table_info
from grigri.wire.status import AwaitSettled, AwaitStatus, Progress

_MAX_LINES = 20


@dataclass
class _Findings:
    failures: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)

    def reply(self, model: ModelScope) -> Progress | KeepWaiting[Progress]:
        progress = Progress(model.revision, _few(self.failures), _few(self.pending))
        return progress if self.failures or not self.pending else KeepWaiting(progress)


@route(access="read", writes=False)
def await_settled(model: ModelScope, request: AwaitSettled) -> Progress | KeepWaiting[Progress]:
    return _unsettled(model, request.names).reply(model)


@route(access="read", writes=False)
def await_status(model: ModelScope, request: AwaitStatus) -> Progress | KeepWaiting[Progress]:
    found = _unsettled(model, request.names)
    if not found.failures and not found.pending:  # Until then, a hook may change any status.
        for name in request.names:
            if not _exists(model, name):
                found.failures.append(f"{name} has been removed, so it cannot be {request.status}")
        found.failures += _stopped_units(model, request.names, request.status)
        found.pending += _other_statuses(model, request.names, request.status)
    return found.reply(model)


def unfinished_work(model: ModelScope) -> tuple[str, ...]:
    """What stands in the way of a snapshot. Unlike `wait`, it counts the tasks of machines."""
    found = _findings(model, ())
    tasks = model.pluck(Task, lambda t: (t.receiver, t.id), status=UNFINISHED)
    running = [f"{receiver}: task {number} has not ended" for receiver, number in tasks]
    return _few(found.failures + found.pending + running)


def _unsettled(model: ModelScope, names: tuple[str, ...]) -> _Findings:
    if model.record.frozen:
        return _while_frozen(model)
    for name in names:
        check_was_known(model, name)
    return _findings(model, names)


def _while_frozen(model: ModelScope) -> _Findings:
    """Only the snapshot's job can do anything, and the rest may be about to be replaced."""
    failing = [each for each in failing_jobs(model) if each.job.kind == "snapshot"]
    return _Findings(
        [each.message for each in failing if each.is_persistent and not each.is_being_retried],
        [f"model {model.record.name}: {model.record.frozen}"],
    )


def _findings(model: ModelScope, names: tuple[str, ...]) -> _Findings:
    found = _Findings()
    _check_rollouts(model, names, found)
    _check_machines(model, names, found)
    _check_units(model, names, found)
    _check_removals(model, names, found)
    _check_firewalls(model, names, found)
    failures, pending = unsettled_storage(model, names, _MAX_LINES)
    found.failures += failures
    found.pending += pending
    for name, error in model.pluck(Job, lambda j: (j.subject, j.error), kind="mirror"):
        found.pending.append(f"{name}: telling its model of a change{_again_after(error)}")
    _check_elections(model, names, found)
    _check_controller(model, names, found)
    return found


def _stopped_units(model: ModelScope, names: tuple[str, ...], wanted: str) -> Iterator[str]:
    """They are passed over, unless they are named or their application has no other."""
    if wanted == "unknown":  # which is their status
        return
    is_stopped = is_off(model, _UNIT.machine)
    stopped = model.find(Unit, is_stopped, *_named_units(names), order=[_UNIT.name])
    running = set(model.pluck(Unit, lambda u: u.application, ~is_stopped)) if stopped else set()
    for each in stopped:
        if each.name in names or each.machine in names or each.application not in running:
            yield _needs_start(f"{each.name} cannot be {wanted}", model.one(Machine, each.machine))


def _other_statuses(model: ModelScope, names: tuple[str, ...], wanted: str) -> Iterator[str]:
    """Of a settled model, where a unit has the status that its charm has set, or none."""
    running = ~is_off(model, _UNIT.machine), *_named_units(names)
    units = dict(model.pluck(Unit, lambda u: (u.name, u.workload), *running))
    statuses: dict[str, StatusInfo | None] = dict(units)
    with_units = set(map(application_of, units))
    for name, own in model.pluck(Application, lambda a: (a.name, a.status), remote=False):
        if (not names or name in names) and (own or name not in with_units):
            statuses[name] = own
    for name in sorted(statuses, key=natural_order):
        if (status := statuses[name]) and status.state != wanted:
            yield ": ".join(filter(None, [name, status.state, status.message]))
        elif not status and wanted != "unknown":
            yield f"{name}: {'its charm has set no status' if name in units else 'has no units'}"


def _exists(model: ModelScope, name: str) -> bool:
    if is_machine(name):
        return model.exists(Machine, id=name)
    return model.exists(Unit if "/" in name else Application, name=name)


def _named_units(names: tuple[str, ...]) -> list[Condition]:
    if not names:
        return []
    return [_UNIT.name.in_(names) | _UNIT.application.in_(names) | _UNIT.machine.in_(names)]


def _named_machines(model: ModelScope, names: tuple[str, ...]) -> list[Condition]:
    if not names:
        return []
    hosts = model.exists_for(Unit, _UNIT.machine == _MACHINE.id, *_named_units(names))
    return [_MACHINE.id.in_(names) | hosts]


def _first_of(kind: type, *ways: Condition) -> list[sa.Select[Any]]:
    """No more than can be shown, as thousands may be unsettled and this runs at each commit."""
    stored = table_info(kind)
    query = sa.select(*(stored.table.c[name] for name in stored.fields))
    query = query.where(stored.table.c.model == sa.bindparam("model"))
    return [query.where(way).order_by(*stored.key).limit(_MAX_LINES) for way in ways]


_UNIT, _MACHINE, _JOB = columns(Unit), columns(Machine), columns(Job)
# A partial index serves only a query that spells out its condition.
_DYING = sa.literal_column("'dying'", sa.Text)
_IS_OFF = _MACHINE.power == "off"
_CAN_RUN = ~sa.exists().where(_MACHINE.model == _UNIT.model, _MACHINE.id == _UNIT.machine, _IS_OFF)
_UNSETTLED_UNITS = _first_of(
    Unit,
    _UNIT.failure.is_not(None) & _CAN_RUN,
    (_UNIT.settled < _UNIT.due) & _CAN_RUN,
    _UNIT.life == _DYING,
)
_UNSETTLED_MACHINES = _first_of(
    Machine,
    _MACHINE.failed == sa.true(),
    (_MACHINE.up == sa.false()) & ~_IS_OFF,
    _MACHINE.life == _DYING,
    _MACHINE.power == "draining",
    _MACHINE.power == "starting",
)


def _rows(
    model: ModelScope, queries: list[sa.Select[Any]], named: Sequence[Condition]
) -> list[Any]:
    """Each once, in the order of its name, which is its first field."""
    session, values = model.session, {"model": model.record.uuid}
    found = {
        row[0]: row
        for query in queries
        for row in (
            session.run_once(query.where(*named), values)
            if named
            else session.select(query, values)
        )
    }
    return [found[name] for name in sorted(found, key=natural_order)]


def _unsettled_machines(model: ModelScope, names: tuple[str, ...]) -> list[Machine]:
    queries = _UNSETTLED_MACHINES
    if names and (failed := model.pluck(Machine, lambda m: m.id, failed=True)):
        queries = queries + _first_of(Machine, _MACHINE.parent.in_(failed) & ~_MACHINE.up)
    return [Machine(*row) for row in _rows(model, queries, _named_machines(model, names))]


def _check_machines(model: ModelScope, names: tuple[str, ...], found: _Findings) -> None:
    for each in _unsettled_machines(model, names):
        # A container that waits for a failed host has failed with it.
        host = model.one(Machine, each.parent) if each.parent and names else each
        cause = host if host.status.state == "error" else each
        if cause.status.state == "error":
            cure = f"fix that, then run 'grigri {machine_cure(cause)}'"
            found.failures.append(f"machine {cause.id} failed: {cause.status.message}; {cure}")
        elif is_refused(each):
            found.failures.append(f"machine {each.id}: {each.status.message}")
        elif each.up and each.life == "dying":
            found.pending.append(f"machine {each.id}: being removed")
        else:
            reason = each.status.message or "checking its power"
            found.pending.append(f"machine {each.id}: {reason}")


def _check_units(model: ModelScope, names: tuple[str, ...], found: _Findings) -> None:
    for row in _rows(model, _UNSETTLED_UNITS, _named_units(names)):
        each = Unit(*row)
        if each.life == "dying" and (stopped := model.find(Machine, id=each.machine, power="off")):
            found.failures.append(_needs_start(f"{each.name} cannot be removed", stopped[0]))
        elif each.failure:
            cure = f"see 'grigri debug-log -i {each.name}', then run 'grigri resolved {each.name}'"
            if obstacle := snap_obstacle(model, each.failure.output):
                cure = f"snaps cannot run in local machines, because {obstacle.cause}"
                cure += f"; on the host, run: {obstacle.command}" if obstacle.command else ""
            found.failures.append(f"{each.name}: {each.failure.summary}; {cure}")
        elif len(found.pending) < _MAX_LINES:
            machine = model.one(Machine, each.machine)
            reason = agent_status(each, machine).message if machine.up else waiting_for(machine)
            found.pending.append(f"{each.name}: {reason or 'being removed'}")


def _check_rollouts(model: ModelScope, names: tuple[str, ...], found: _Findings) -> None:
    for cause in rollout_causes(model, names):
        cures = (f"'{each}' goes on, and 'grigri why' says how to go back" for each in cause.cures)
        line = "; ".join((cause.summary, *cures))
        (found.failures if cause.severity == "error" else found.pending).append(line)


def _needs_start(what: str, stopped: Machine) -> str:
    return f"{what} while {stopped_reason(stopped)}; run '{start_command(stopped)}'"


def _check_removals(model: ModelScope, names: tuple[str, ...], found: _Findings) -> None:
    applications = {application_of(name) for name in names}
    for name in _dying(model, columns(Application).name, names):
        if not names or name in names:
            found.pending.append(f"{name}: being removed")
    for key in _dying(model, columns(Relation)["key"], names):
        if not names or applications & {end.partition(":")[0] for end in key.split()}:
            found.pending.append(f"relation {key}: being removed")
    if model.record.life == "dying" and not names:
        found.pending.append(f"model {model.record.name}: being destroyed")


def _dying(model: ModelScope, label: sa.Column[str], names: tuple[str, ...]) -> list[str]:
    """If nothing is named, any of them will do, so no more are read than can be shown."""
    query = _dying_query(label, None if names else _MAX_LINES)
    return [each for (each,) in model.session.select(query, {"model": model.record.uuid})]


@cache
def _dying_query(label: sa.Column[str], limit: int | None) -> sa.Select[Any]:
    own = label.table.c
    return (
        sa.select(label).where(own.model == sa.bindparam("model"), own.life == _DYING).limit(limit)
    )


def _check_firewalls(model: ModelScope, names: tuple[str, ...], found: _Findings) -> None:
    """A port is open, or closed, only once the cloud has taken the change."""
    if not model.exists(Job, kind="firewall"):
        return
    changing = model.exists_for(Job, _JOB.kind == "firewall", _JOB.subject == _MACHINE.id)
    for each in model.find(Machine, changing, *_named_machines(model, names), limit=_MAX_LINES):
        again = _again_after(each.troubles.get(FIREWALL, ""))
        found.pending.append(f"machine {each.id}: applying {FIREWALL}{again}")


def _check_elections(model: ModelScope, names: tuple[str, ...], found: _Findings) -> None:
    for job in model.find(Job, kind="election"):
        if not names or job.subject in map(application_of, names):
            found.pending.append(wait_summary(job))


def _check_controller(model: ModelScope, names: tuple[str, ...], found: _Findings) -> None:
    """A job's transient failure changes nothing here. One that is being retried may yet work."""
    persistent = [each for each in failing_jobs(model) if each.is_persistent]
    if model.record.life == "dying":
        persistent = [each for each in persistent if each.holds_up_removal]
    is_wanted = concerning(model, names if persistent else ())
    for each in persistent:
        if is_wanted(each.job):
            (found.pending if each.is_being_retried else found.failures).append(each.message)
    for cause in node_causes(model):
        if not names or cause.chain[0].entity in names:
            found.pending.append(cause.summary)


def _again_after(error: str) -> str:
    return f" again, after: {error}" if error else ""


def _few(lines: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(lines))[:_MAX_LINES]
