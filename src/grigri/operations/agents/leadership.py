"""Leadership and presence.

A unit's lease is its machine's heartbeat: it leads until it is removed, or until its machine
has been silent for `LEASE_SECONDS`. So one write renews the leases of many machines, outside the
model's revision, and two units of an application can never both be sure that they lead. The
presence job measures the silence. During a handover (`handovers.py`), a lease is not renewed.
"""

from collections.abc import Sequence, Set
from functools import partial

import sqlalchemy as sa

from grigri.domain.errors import Conflict
from grigri.operations.marks import wake_for_everything
from grigri.operations.models.logs import write_log
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.status_history import set_machine_status
from grigri.store.filters import MAX_PARAMETERS
from grigri.store.model import ModelTransaction
from grigri.store.records.applications import Application, Unit
from grigri.store.records.jobs import Job
from grigri.store.records.machines import HALTED, Heartbeat, Machine
from grigri.store.tables import columns
from grigri.wire.hooks import HoldLeadership

LEASE_SECONDS = 60.0
# Together, these are the most by which a silence is noticed late.
GATHER_SECONDS = 2.0  # for which a node gathers heartbeats before it records them
CHECK_SECONDS = 8.0  # between two runs of the presence job
SILENT = "agent is not communicating with the server"
_TICK = 0.001


def elect_leader(model: ModelScope, name: str) -> None:
    """Give an application without a leader its successor, or its first unit whose agent is up."""
    application = model.one(Application, name)
    if application.leader or model.get(Job, "election", name):
        return
    heard = columns(Heartbeat)
    is_up = model.exists_for(Heartbeat, heard.machine == columns(Unit).machine)
    host = columns(Machine)
    is_up &= ~model.exists_for(Machine, host.id == columns(Unit).machine, host.power.in_(HALTED))
    by_number = sa.func.length(columns(Unit).name), columns(Unit).name
    eligible = partial(model.find, Unit, is_up, application=name, life="alive", limit=1)
    chosen = []
    if application.successor:
        chosen = eligible(name=application.successor)
        application = model.update(application, successor=None)
    for unit in chosen or eligible(order=by_number):
        model.update(application, leader=unit.name)
        write_log(model, "INFO", "leadership", f"{unit.name} is elected the leader of {name}")
        wake_for_everything(model, unit.name)  # Its application's secrets are now its concern.


def elect_leaders_on(model: ModelScope, machine: Machine) -> None:
    """Its units can lead again."""
    for application in set(model.pluck(Unit, lambda u: u.application, machine=machine.id)):
        elect_leader(model, application)


def postpone_election(model: ModelTransaction, name: str) -> None:
    """Leave an application without a leader until a lease that is not on record has run out."""
    model.update_where(Application, {"leader": None}, name=name)
    schedule_election(model, name, "a lease from before the restore may still run")


def schedule_election(model: ModelTransaction, name: str, reason: str) -> None:
    """For when every lease that has been granted so far has run out."""
    due = model.now + LEASE_SECONDS
    # With a serial of its own, the end of an earlier election's run cannot delete it.
    model.put(Job("election", name, due, model.revision, waiting=reason, waiting_since=model.now))


def hold_election(model: ModelScope, name: str) -> float | None:
    """A job: the election that had to wait for a lease to run out."""
    job = model.get(Job, "election", name)
    if job is None or job.due > model.now:  # It has been cancelled, or scheduled anew.
        return job.due if job else None
    model.delete_where(Job, kind="election", subject=name)
    model.raise_revision()  # Status showed the wait.
    application = model.get(Application, name)
    if application and application.handover:
        _depose(model, application)
    elif application:
        elect_leader(model, name)
    return None


def end_handover(model: ModelScope, application: Application) -> None:
    """Its leader stays, if it was asked to resign."""
    if application.leader and application.handover:
        model.update(application, successor=None, handover=0)
        model.delete_where(Job, kind="election", subject=application.name)
        model.wake_unit(application.leader)


def revoke_leadership(model: ModelScope, unit: Unit) -> None:
    """Pass the lead on, if this unit had it. The unit must be gone, or its lease over."""
    application = model.one(Application, unit.application)
    if application.leader == unit.name:
        _depose(model, application)


def _depose(model: ModelScope, application: Application) -> None:
    model.update(application, leader=None, handover=0)
    if application.handover:
        model.delete_where(Job, kind="election", subject=application.name)
    if application.leader:
        wake_for_everything(model, application.leader)
    elect_leader(model, application.name)


def require_leader(model: ModelScope, unit: Unit) -> Application:
    application = model.one(Application, unit.application)
    if application.leader != unit.name:
        raise Conflict(f'"{unit.name}" is not leader of "{application.name}"')
    return application


@route(access="agent", writes=True)
def hold_leadership(model: AgentScope, request: HoldLeadership) -> float:
    unit = model.own_unit(request.unit)
    heartbeat(model)
    application = model.one(Application, unit.application)
    return LEASE_SECONDS if application.leader == unit.name and not application.handover else 0


def heartbeat(model: AgentScope) -> None:
    """Note that the calling machine's agent is up."""
    machine = model.caller
    if machine.power == "off":  # Something else may have started it.
        model.schedule("power", machine.id)
        return
    if beat := model.get(Heartbeat, machine.id):
        model.update(beat, time=max(beat.time + _TICK, model.now))
    elif machine.hostname:  # or else it has not yet said who it is
        model.insert(Heartbeat(machine.id, model.now))
        model.schedule("presence", at=model.now + CHECK_SECONDS)
    failed_to_go = machine.life == "dying" and machine.attempts > 0
    if machine.up or not machine.hostname or failed_to_go or machine.is_halted:
        return
    if machine.power == "booting":
        machine = model.update(machine, power="on", boot_deadline=None)
    model.caller = set_machine_status(model, machine, "started", machine.warning)
    elect_leaders_on(model, machine)
    for container in model.pluck(Machine, lambda m: m.id, parent=machine.id, power="starting"):
        model.schedule("power", container)
    for container in model.pluck(Machine, lambda m: m.id, parent=machine.id):
        model.schedule("provision", container)


def renew_leases(model: ModelScope, heard: Set[tuple[str, str]]) -> set[tuple[str, str]]:
    """Record the heartbeats of machines that are up, and return those. Others need `heartbeat`.

    Each is a machine, and the stored hash that its agent's password matched, if it gave one.
    """
    names = sorted({name for name, _ in heard})
    hashes: dict[str, str | None] = {}
    for start in range(0, len(names), MAX_PARAMETERS):
        chosen = names[start : start + MAX_PARAMETERS]
        times = dict(model.pluck(Heartbeat, lambda h: (h.machine, h.time), machine=chosen))
        found = model.pluck(Machine, lambda m: (m.id, m.password_hash, m.up, m.power), id=chosen)
        up = {
            name: stored
            for name, stored, is_up, power in found
            if is_up and power != "off" and name in times and heard & {(name, stored), (name, "")}
        }
        if up:
            time = max(max(times.values()) + _TICK, model.now)
            model.update_where(Heartbeat, {"time": time}, machine=list(up))
        hashes |= up
    return {
        (name, proof) for name, proof in heard if name in hashes and proof in ("", hashes[name])
    }


def _mark_down(model: ModelScope, machine: Machine) -> None:
    """The machine's leases have run out, and its heartbeat has been deleted."""
    if machine.power == "draining":
        model.schedule("power", machine.id)
    elif machine.up:
        set_machine_status(model, machine, "down", SILENT)
    for container in model.pluck(Machine, lambda m: m.id, parent=machine.id):
        model.schedule("provision", container)
    for unit in model.find(Unit, machine=machine.id):
        revoke_leadership(model, unit)


def expire_leases(model: ModelScope, silent: Sequence[str]) -> None:
    """These machines have not been heard for a whole lease, or are powered off."""
    for machine in silent:  # First, as none of them may be elected in another's place.
        model.delete_where(Heartbeat, machine=machine)
    for machine in silent:
        _mark_down(model, model.one(Machine, machine))


def extend_leases(model: ModelScope) -> None:
    """Agents that were waiting on a node that has stopped need time to find another."""
    model.update_where(Heartbeat, {"time": model.now})
