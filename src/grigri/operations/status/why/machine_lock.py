"""Who holds a machine's lock. It lets one hook run at a time, so a hook that hangs stops all."""

import re

from grigri.domain.status import WAITING_FOR_LOCK, is_running
from grigri.domain.times import format_duration
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import RootCause
from grigri.store.filters import has_field
from grigri.store.records.applications import Unit
from grigri.store.records.tasks import Task
from grigri.store.tables import columns
from grigri.wire.why import Link

WAITS_FOR_LOCK = has_field(columns(Unit).agent, "message", WAITING_FOR_LOCK)

_HOOK = re.compile(r"running (\S+) hook( for \S+)?")
_OTHERS_WAIT = "The machine's other units are not at fault, and go on when it ends."


def waits_for_lock(unit: Unit) -> bool:
    return unit.agent.message == WAITING_FOR_LOCK


def may_hold_lock(unit: Unit) -> bool:
    return is_running(unit.agent.message)


def running_hook(unit: Unit) -> str | None:
    found = _HOOK.fullmatch(unit.agent.message)
    return found[1] if found else None


def _says_it_holds_lock(unit: Unit) -> bool:
    return bool(running_hook(unit)) or unit.agent.message == "running commands"


def if_it_hangs(unit: Unit) -> str:
    return (
        f"'grigri debug-log -i {unit.name}' shows what it does. If it hangs, end its process "
        f"through 'grigri ssh {unit.machine}'."
    )


def lock_cause(model: ModelScope, machine: str) -> RootCause | None:
    """None if no unit waits for it."""
    units = model.find(Unit, machine=machine)
    if not any(map(waits_for_lock, units)):
        return None
    if holders := [each for each in units if _says_it_holds_lock(each)]:
        return _held_by_hook(model, max(holders, key=lambda each: each.agent.since))
    running = model.find(Task, machine=machine, status="running")
    for task in (each for each in running if not (each.parallel or each.execution_group)):
        return _held_by_task(model, task)
    link = Link(machine, "machine", "started", "")
    advice = f"A download of a charm or a juju-exec there may hold it. {_OTHERS_WAIT}"
    return RootCause(
        "waiting",
        f"the lock of machine {machine} is held",
        (link,),
        name="lock-held",
        advice=advice,
    )


def _held_by_hook(model: ModelScope, unit: Unit) -> RootCause:
    agent, lock = unit.agent, f"the lock of machine {unit.machine}"
    # A unit stays idle through update-status, so the time of its status is not the hook's.
    held = f"has held {lock} for {format_duration(model.now - agent.since)}"
    summary = f"{unit.name} {f'holds {lock}' if agent.state == 'idle' else held}: {agent.message}"
    link = Link(unit.name, "unit", agent.state, agent.message)
    return RootCause(
        "waiting", summary, (link,), name="lock-held", advice=f"{_OTHERS_WAIT} {if_it_hangs(unit)}"
    )


def _held_by_task(model: ModelScope, task: Task) -> RootCause:
    lasted = format_duration(model.now - (task.started or task.enqueued))
    doing = f"running action {task.action} on {task.receiver}"
    return RootCause(
        "waiting",
        f"task {task.id} has held the lock of machine {task.machine} for {lasted}: {doing}",
        (Link(str(task.id), "task", "running", doing),),
        name="lock-held",
        advice=f"{_OTHERS_WAIT} If it hangs, 'grigri cancel-task {task.id}' ends it.",
    )
