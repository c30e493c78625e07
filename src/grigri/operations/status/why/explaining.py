"""The answer to `why`. Healthy units and machines are not read, and the rest only up to a limit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeVar

import sqlalchemy as sa

from grigri.domain.names import is_machine, natural_order
from grigri.operations.controller.nodes import nodes_in_status
from grigri.operations.machines.stopped import is_off
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import Occurrence, RootCause
from grigri.operations.status.why.controller import job_causes, node_causes
from grigri.operations.status.why.faults import fault_causes
from grigri.operations.status.why.removals import MAX_SUSPECTS
from grigri.operations.status.why.rollouts import rollout_causes
from grigri.operations.status.why.root_causes import RootCauseSearch
from grigri.operations.storage.views import waits_for_start
from grigri.operations.tasks.tasks import receiving_unit
from grigri.store.filters import Condition, has_field
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.nodes import Node
from grigri.store.records.relations import Relation, Side
from grigri.store.records.storage import Storage
from grigri.store.tables import columns
from grigri.wire.why import Explanation, Why

MAX_CAUSES = 50

R = TypeVar("R")

_UNIT, _MACHINE, _STORAGE = columns(Unit), columns(Machine), columns(Storage)
_RELATION, _SIDE = columns(Relation), columns(Side)
_WAITING = has_field(_UNIT.workload, "state", "waiting")
_FAILED = _UNIT.failure.is_not(None)
_UNIT_PROBLEMS = (
    _FAILED,
    has_field(_UNIT.workload, "state", "blocked"),
    _WAITING | (_UNIT.settled < _UNIT.due) | (_UNIT.life == "dying"),
)
_MACHINE_PROBLEMS = (
    _MACHINE.failed == sa.true(),
    (_MACHINE.up == sa.false()) & (_MACHINE.hostname != ""),
    (_MACHINE.boot_warning != "") | (sa.cast(_MACHINE.troubles, sa.Text) != "{}"),
    (_MACHINE.up == sa.false()) | (_MACHINE.life == "dying") | (_MACHINE.power == "draining"),
)
_STORAGE_PROBLEMS = (_STORAGE.failed == sa.true(), _STORAGE.at_rest == sa.false())
_ALL, _NONE = sa.true(), sa.false()


@dataclass(frozen=True)
class _Question:
    """What is asked about, of each kind."""

    applications: Sequence[Application] = ()
    machines: Condition = _NONE
    units: Condition = _NONE
    storage: Condition = _NONE
    relations: Condition = _NONE
    from_units: bool = False  # whether chains start at units, and not at their machines


@dataclass(frozen=True)
class _Found:
    search: RootCauseSearch
    failed_units: list[Unit]  # their first page
    is_cut: bool


@route(access="read", writes=False)
def explain(model: ModelScope, request: Why) -> Explanation:
    names = _names(model, request.entity)
    is_process = model.exists(Node, id=request.entity, on_machine=False) if names else False
    if is_process and nodes_in_status(model) and not model.exists(Machine, id=request.entity):
        return Explanation(tuple(_node_causes(model, names)))
    question = _question(model, request.entity)
    found = _search(model, question, names)
    causes = found.search.causes(_partly_read(model, question, found.failed_units))
    is_cut = found.is_cut or len(causes) > MAX_CAUSES
    off = model.pluck(Machine, lambda m: m.id, question.machines, power="off", life="alive")
    return Explanation(tuple(causes[:MAX_CAUSES]), is_cut, tuple(sorted(off, key=natural_order)))


def occurrences(model: ModelScope) -> tuple[list[Occurrence], bool]:
    """Each root cause at each entity that has it, and whether there may be more."""
    found = _search(model, _question(model, ""), [])
    return sorted(found.search.occurrences), found.is_cut


def _search(model: ModelScope, question: _Question, names: list[str]) -> _Found:
    question = _without_stopped(model, question)
    machines = _pages(model, Machine, _MACHINE.id, _MACHINE_PROBLEMS, question.machines)
    stranded = _UNIT.machine.in_({each.id for each in chain(*machines) if not each.up})
    units = _pages(model, Unit, _UNIT.name, (*_UNIT_PROBLEMS, stranded), question.units)
    storage = _pages(model, Storage, _STORAGE.id, _STORAGE_PROBLEMS, question.storage)
    ending = [(_RELATION.life == "dying") | _RELATION.suspension.is_not(None)]
    relations = _pages(model, Relation, _RELATION.id, ending, question.relations)

    hosts = model.find(Machine, id=list({each.machine for each in chain(*units)}))
    search = RootCauseSearch(model, chain(hosts, *machines), storage[0])
    # A root keeps the chain that reached it first, so what was asked about is followed first.
    for application in question.applications:
        search.follow_application(application)
    for machine in () if question.from_units else chain(*machines):
        search.follow_machine(machine)
    for unit in {each.name: each for each in chain(*units)}.values():
        search.follow_unit(unit)
    for machine in chain(*machines) if question.from_units else ():
        search.follow_machine(machine)
    for each in chain(*storage):
        search.follow_storage(each)
    for relation in chain(*relations):
        search.follow_relation(relation)
    search.add(*_node_causes(model, names), *rollout_causes(model, names))
    search.add(*fault_causes(model, names), *job_causes(model, names))

    sizes = [*map(len, machines), *map(len, units), *map(len, storage), *map(len, relations)]
    return _Found(search, units[0], MAX_SUSPECTS in sizes)


def _without_stopped(model: ModelScope, asked: _Question) -> _Question:
    """Nothing is wrong with a stopped machine or what is on it, unless a removal waits there."""
    return replace(
        asked,
        machines=asked.machines & ((_MACHINE.power != "off") | (_MACHINE.life == "dying")),
        units=asked.units & (~is_off(model, _UNIT.machine) | (_UNIT.life == "dying")),
        storage=asked.storage & ~waits_for_start(model),
    )


def _node_causes(model: ModelScope, names: list[str]) -> list[RootCause]:
    return [each for each in node_causes(model) if not names or each.chain[0].entity in names]


def _names(model: ModelScope, entity: str) -> list[str]:
    if entity.endswith("/leader"):
        return [receiving_unit(model, entity).name]
    return [entity] if entity else []


def _question(model: ModelScope, name: str) -> _Question:
    if not name:
        applications = sorted(model.find(Application), key=lambda each: each.name)
        return _Question(applications, _ALL, _ALL, _ALL, _ALL)
    if is_machine(name):
        model.machine(name)
        return _Question(
            machines=(_MACHINE.id == name) | (_MACHINE.parent == name),
            units=(_UNIT.machine == name) | _UNIT.machine.startswith(f"{name}/"),
            storage=_STORAGE.machine == name,
        )
    if "/" not in name:
        own = model.exists_for(Side, _SIDE.relation == _RELATION.id, _SIDE.application == name)
        application = model.application(name, or_remote=True)
        return _about_units(model, _UNIT.application == name, [application], own)
    if model.exists(Storage, id=name) and not model.exists(Unit, name=name):
        return _Question(storage=_STORAGE.id == name)
    return _about_units(model, _UNIT.name == receiving_unit(model, name).name, [], _NONE)


def _about_units(
    model: ModelScope, units: Condition, applications: list[Application], relations: Condition
) -> _Question:
    hosts = model.exists_for(Unit, _UNIT.machine == _MACHINE.id, units)
    storage = model.exists_for(Unit, _UNIT.name == _STORAGE.unit, units)
    return _Question(applications, hosts, units, storage, relations, from_units=True)


def _pages(
    model: ModelScope, kind: type[R], key: Any, conditions: Sequence[Condition], asked: Condition
) -> list[list[R]]:
    """A page for each problem, so that many of a mild one cannot hide a grave one."""
    return [model.find(kind, each, asked, order=[key], limit=MAX_SUSPECTS) for each in conditions]


def _partly_read(model: ModelScope, question: _Question, failed: list[Unit]) -> set[str]:
    """The applications whose failed units go on past the page."""
    if len(failed) < MAX_SUSPECTS:
        return set()
    later = _FAILED, question.units, _UNIT.name > failed[-1].name
    names = {each.application for each in failed}
    return {name for name in names if model.exists(Unit, *later, application=name)}
