"""What an agent reports about its machine and its units."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from grigri.domain.errors import Invalid, Unauthenticated
from grigri.domain.passwords import hash_token
from grigri.domain.spaces import check_addresses
from grigri.domain.status import Status, clipped
from grigri.operations.agents.leadership import heartbeat
from grigri.operations.machines.launches import cancel_boot_timeout, fail_machine
from grigri.operations.models.logs import store_logs
from grigri.operations.networking.firewalls import subnets_changed
from grigri.operations.relations.membership import readdress
from grigri.operations.removal.removal import delete_unit, leave_forced_relations
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.status_history import record_reboot, record_statuses, set_machine_status
from grigri.store.records.applications import Application, Unit
from grigri.wire.agent import (
    MAX_ACTIVITIES,
    Activity,
    Enrol,
    ReportBoot,
    ReportMachine,
    ReportUnits,
    UnitProgress,
)

_SHORTEST_PASSWORD = 20


@route(access="boot", writes=True)
def enrol(model: AgentScope, request: Enrol) -> None:
    if len(request.password) < _SHORTEST_PASSWORD:
        raise Invalid(f"an agent's password needs at least {_SHORTEST_PASSWORD} characters")
    password_hash = hash_token(request.password)
    if model.caller.password_hash not in (None, password_hash):
        raise Unauthenticated("the boot credential has been used")
    model.update(model.caller, password_hash=password_hash)


@route(access="boot", writes=True)
def report_boot(model: AgentScope, request: ReportBoot) -> None:
    machine = model.caller
    if request.warning and request.warning not in machine.boot_warning:
        warning = clipped("; ".join(filter(None, [machine.boot_warning, request.warning])))
        machine = model.update(machine, boot_warning=warning)
    if machine.up:
        set_machine_status(model, machine, "started", machine.warning)
    elif machine.life == "dying" or machine.hostname:
        return
    elif request.failure.strip():
        fail_machine(model, machine, request.failure)
    elif machine.status.state == "pending":
        set_machine_status(model, machine, "pending", f"booting: {request.stage}")


@route(access="agent", writes=True)
def report_machine(model: AgentScope, request: ReportMachine) -> None:
    before = model.caller
    if not request.hostname:
        raise Invalid("a machine needs a host name")
    check_addresses(request.interfaces.values())
    model.caller = model.update(
        before,
        hostname=request.hostname,
        base=request.base,
        interfaces=request.interfaces,
        boot=request.boot or before.boot,
        boot_deadline=None,
    )
    units = model.find(Unit, machine=before.id)
    cancel_boot_timeout(model, before)
    if before.boot not in ("", model.caller.boot):
        record_reboot(model, before, units, model.now - max(request.uptime, 0))
    heartbeat(model)
    if request.interfaces != before.interfaces:
        subnets_changed(model, only_alpha=True)
    model.wake_machine(before.id)
    # An agent that has just started may have hooks to run that nothing here knows of.
    for unit in units:
        model.wake_unit(unit.name)
        if model.caller.addresses != before.addresses:
            readdress(model, unit, before, model.caller)


def ask_units_to_report(model: ModelScope) -> None:
    """After the controller's absence no unit counts as settled: its machine may have restarted."""
    if model.record.frozen:  # Its agents could not answer, and will be asked when it thaws.
        return
    for name in model.pluck(Application, lambda a: a.name, remote=False):
        model.wake_application(name)


@route(access="agent", writes=True)
def report_units(model: AgentScope, request: ReportUnits) -> None:
    units = model.find(Unit, machine=model.caller.id)
    if request.records:
        store_logs(model, request.records, (unit.name for unit in units))
    changed: dict[str, dict[str, Any]] = {}
    statuses: list[tuple[str, Status]] = []
    forced = []
    for unit in units:
        if (progress := request.units.get(unit.name)) is None:
            continue
        if model.record.restored and not model.record.restored <= progress.seen <= model.revision:
            continue  # It is of another history.
        failed = progress.state == "error"
        if failed and not progress.failure:
            raise Invalid("a unit in error needs its failure")
        if failed and progress.seen < unit.resolved:
            continue  # The user has answered this failure already.
        if failed and unit.force_at is not None:
            forced.append(unit.name)
            continue
        if not (changes := _changes(model, unit, progress)):
            continue  # It was sent again.
        agent = changes.get("agent", unit.agent)
        if history := _history(model, unit, request.began.get(unit.name, []), agent):
            changes["agent"] = replace(agent, since=model.now)
            statuses += [(unit.name, status) for status in history]
        changed[unit.name] = changes
    # A machine's units mostly report the same, and each statement holds the model's lock longer.
    for changes, names in groupby(changed, key=changed.__getitem__):
        model.update_where(Unit, changes, name=list(names))
    record_statuses(model, "juju-unit", statuses)
    for name, changes in changed.items():
        if changes.get("failure"):
            leave_forced_relations(model, name)
    for name in forced:
        for unit in model.find(Unit, name=name):  # It may have gone with its principal.
            delete_unit(model, unit)


def _changes(model: ModelScope, unit: Unit, progress: UnitProgress) -> dict[str, Any]:
    failure = progress.failure if progress.state == "error" else None
    if failure:
        failure = replace(failure, cause=clipped(failure.cause), output=clipped(failure.output))
    busy = progress.state == "executing"
    message = clipped(failure.message if failure else progress.message.strip() or "working" * busy)
    is_new = (unit.agent.state, unit.agent.message) != (progress.state, message)
    since = unit.agent.since if _stays_idle(unit, progress) else model.now
    reported = {
        "agent": Status(progress.state, message, since) if is_new else unit.agent,
        "settled": 0 if busy else progress.seen,
        "failure": failure,
        "started": unit.started or progress.started,
        "charm": progress.charm or unit.charm,
    }
    return {key: value for key, value in reported.items() if value != getattr(unit, key)}


def _history(model: ModelScope, unit: Unit, began: list[Activity], latest: Status) -> list[Status]:
    """The statuses that a unit has had since its last report, without repeats."""
    passed = [
        Status("executing", text, min(model.now, max(model.now - each.age, unit.agent.since)))
        for each in began[-MAX_ACTIVITIES:]
        if (text := clipped(each.message.strip()))
    ]
    statuses = [unit.agent, *passed, replace(latest, since=model.now)]
    return [next(same) for _, same in groupby(statuses, key=_wording)][1:]


def _wording(status: Status) -> tuple[str, str]:
    """A unit that is idle has a message only for update-status, which history leaves out."""
    return status.state, "" if status.state == "idle" else status.message


def _stays_idle(unit: Unit, progress: UnitProgress) -> bool:
    """Around update-status, which leaves no mark in the unit's history."""
    return unit.agent.state == progress.state == "idle"
