"""What a hook writes and reads: its one commit, and the tools that act at once."""

from dataclasses import replace

from grigri.domain.bags import bag_size, changed_bag
from grigri.domain.errors import Conflict
from grigri.domain.ports import OpenPort, PortSet
from grigri.domain.status import CharmStatus, clipped
from grigri.operations.agents.leadership import require_leader
from grigri.operations.controller_settings import limits_for_agents
from grigri.operations.derived_status import application_status, workload_status
from grigri.operations.networking.firewalls import ports_changed
from grigri.operations.relations.membership import write_application_data, write_unit_data
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.secrets.lifecycle import commit_secret_changes
from grigri.operations.status_history import record_status
from grigri.operations.storage.lifecycle import add_storage_for_hook
from grigri.store.records.applications import Application, Unit, UnitState
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Side
from grigri.wire.hooks import (
    Bag,
    CommitHook,
    Committed,
    GetStatus,
    HookWrites,
    ReadState,
    SetLeaderSettings,
    SetStatus,
    SetWorkloadVersion,
    StatusReading,
)

_MAX_RETURNED_BYTES = 64 * 1024


@route(access="agent", writes=True)
def commit_hook(model: AgentScope, request: CommitHook) -> Committed:
    model.check_history(request.history)
    unit = model.own_unit(request.unit)
    if request.sequence <= unit.sequence:
        return Committed(unit.due)
    writes, limits = request.writes, limits_for_agents(model)
    for relation, changes in writes.unit_data.items():
        write_unit_data(model, unit, relation, changes, limits.relation_data_bytes)
    for relation, changes in writes.application_data.items():
        write_application_data(model, unit, relation, changes, limits.relation_data_bytes)
    if writes.state:
        state = changed_bag(_state(model, unit), writes.state, limits.charm_state_bytes)
        model.put(UnitState(unit.name, state))
    if writes.ports is not None:
        _set_ports(model, unit, tuple(sorted(set(writes.ports))))
    commit_secret_changes(model, unit, writes.secrets)
    for name, count in writes.added_storage.items():
        add_storage_for_hook(model, unit, name, count)
    model.update(unit, sequence=request.sequence)
    return Committed(model.due_of(unit), _written_bags(model, unit, writes))


def _written_bags(model: ModelScope, unit: Unit, writes: HookWrites) -> dict[int, dict[str, Bag]]:
    """All of them, if they are small and nothing else in the unit's view has changed."""
    if writes.ports is not None or writes.secrets or writes.added_storage:
        return {}
    if writes.application_data and model.one(Application, unit.application).leader != unit.name:
        return {}  # A follower may not read what it has written in vain.
    stored: dict[tuple[int, str], Member | Side | None] = {
        **{(n, unit.name): model.get(Member, n, unit.name) for n in writes.unit_data},
        **{
            (n, unit.application): model.get(Side, n, unit.application)
            for n in writes.application_data
        },
    }
    bags: dict[int, dict[str, Bag]] = {}
    room = _MAX_RETURNED_BYTES
    for (relation, owner), each in stored.items():
        if each is None or (room := room - bag_size(each.data)) < 0:
            return {}
        bags.setdefault(relation, {})[owner] = Bag(each.version, each.data)
    return bags


def _set_ports(model: ModelScope, unit: Unit, ports: tuple[OpenPort, ...]) -> None:
    if ports == unit.ports:
        return
    for other, theirs in model.pluck(Unit, lambda u: (u.name, u.ports), machine=unit.machine):
        if other == unit.name or not theirs:
            continue
        taken = PortSet.of(theirs)
        clashes = ((each.ports, held) for each in ports if (held := taken.overlapping(each.ports)))
        if clash := next(clashes, None):
            raise Conflict(
                f'cannot open {clash[0]} (unit "{unit.name}"): '
                f'port range conflicts with {clash[1]} (unit "{other}")'
            )
    model.update(unit, ports=ports)
    ports_changed(model, unit)
    model.wake_unit(unit.name)


def _state(model: ModelScope, unit: Unit) -> dict[str, str]:
    state = model.get(UnitState, unit.name)
    return state.data if state else {}


@route(access="agent", writes=False)
def read_state(model: AgentScope, request: ReadState) -> dict[str, str]:
    return _state(model, model.own_unit(request.unit))


@route(access="agent", writes=True)
def set_leader_settings(model: AgentScope, request: SetLeaderSettings) -> Committed:
    unit = model.own_unit(request.unit)
    application = require_leader(model, unit)
    settings = changed_bag(application.leader_settings, request.changes)
    if settings != application.leader_settings:
        model.update(application, leader_settings=settings)
        model.wake_application(application.name)
    return Committed(model.due_of(unit))


@route(access="agent", writes=True)
def set_status(model: AgentScope, request: SetStatus) -> None:
    unit = model.own_unit(request.unit)
    status = CharmStatus(request.state, clipped(request.message), model.now)

    def is_new(old: CharmStatus | None) -> bool:
        return old is None or (old.state, old.message) != (status.state, status.message)

    if request.application:
        application = require_leader(model, unit)
        if is_new(application.status):
            model.update(application, status=status)
            record_status(model, application.name, "application", status)
    elif is_new(unit.workload):
        model.update(unit, workload=status)
        record_status(model, unit.name, "workload", status)


@route(access="agent", writes=False)
def get_status(model: AgentScope, request: GetStatus) -> dict[str, StatusReading]:
    unit = model.own_unit(request.unit)
    if not request.application:
        # A hook's failure is not the charm's status.
        own = unit.workload or workload_status(replace(unit, failure=None), model.caller)
        return {unit.name: StatusReading(own.state, own.message)}
    application = require_leader(model, unit)
    statuses = {
        each.name: workload_status(each, model.one(Machine, each.machine))
        for each in model.find(Unit, application=application.name)
    }
    statuses[application.name] = application.status or application_status(
        application, statuses.values()
    )
    return {name: StatusReading(each.state, each.message) for name, each in statuses.items()}


@route(access="agent", writes=True)
def set_workload_version(model: AgentScope, request: SetWorkloadVersion) -> None:
    unit, version = model.own_unit(request.unit), clipped(request.version)
    if version != unit.workload_version:
        model.update(unit, workload_version=version)
        model.update_where(Application, {"workload_version": version}, name=unit.application)
