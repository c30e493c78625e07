"""How many units and machines have each status, without reading them all.

The database groups those that agree in all that decides a status, and one of each group is read.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from grigri.operations.derived_status import agent_status, workload_status
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.store.tables import columns

_UNIT, _MACHINE = columns(Unit), columns(Machine)
_BEFORE_ANY_MESSAGE = len('{"state":"idle","message":"')


def _state(status: sa.Column[Any]) -> sa.ColumnElement[str]:
    """The start of a status's JSON, which tells its state from any other."""
    return sa.func.substr(sa.cast(status, sa.Text), 1, _BEFORE_ANY_MESSAGE)


def _one_and_size(key: sa.Column[Any]) -> sa.Select[Any]:
    figures: list[Any] = [sa.func.min(key), sa.func.count()]
    return sa.select(*figures)


_MACHINE_GROUPS = (
    _one_and_size(_MACHINE.id)
    .where(_MACHINE.model == sa.bindparam("model"))
    .group_by(_state(_MACHINE.status))
)
_UNIT_GROUPS = (
    _one_and_size(_UNIT.name)
    .where(_UNIT.model == sa.bindparam("model"))
    .where(_MACHINE.model == _UNIT.model, _MACHINE.id == _UNIT.machine)
    .group_by(
        _UNIT.application,
        _state(_UNIT.workload),
        _state(_UNIT.agent),
        _UNIT.failure.is_(None),
        _UNIT.started,
        _UNIT.settled < _UNIT.due,
        _state(_MACHINE.status),
        _MACHINE.hostname == "",
        _MACHINE.power,
    )
)


@dataclass(frozen=True)
class StatusCounts:
    machines: Counter[str]  # by state
    workloads: Counter[tuple[str, str]]  # by application and state
    agents: Counter[tuple[str, str]]


def count_statuses(model: ModelScope) -> StatusCounts:
    units, machines = _sizes(model, _UNIT_GROUPS), _sizes(model, _MACHINE_GROUPS)
    samples = model.find(Unit, name=list(units))
    hosts = {m.id: m for m in model.find(Machine, id={*machines, *(u.machine for u in samples)})}
    counts = StatusCounts(Counter(), Counter(), Counter())
    for name, size in machines.items():
        counts.machines[hosts[name].status.state] += size
    for unit in samples:
        host, size = hosts[unit.machine], units[unit.name]
        counts.workloads[unit.application, workload_status(unit, host).state] += size
        counts.agents[unit.application, agent_status(unit, host).state] += size
    return counts


def _sizes(model: ModelScope, groups: sa.Select[Any]) -> dict[str, int]:
    """Of each group, by the name of one of its members."""
    return dict(model.session.select(groups, {"model": model.record.uuid}))
