"""The answer to `why`. Healthy units and machines are not read, and the rest only up to a limit."""

import sqlalchemy as sa

from grigri.domain.names import is_machine
from grigri.operations.scope import ModelScope
from grigri.operations.tasks import receiving_unit
from grigri.operations.why.inquiry import Inquiry
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.storage import Storage
from grigri.store.tables import columns
from grigri.store.transaction import Condition
from grigri.wire.why import Explanation, Why

MAX_CAUSES = 50
MAX_SUSPECTS = 200  # of each kind of trouble

_UNIT, _MACHINE, _STORAGE = columns(Unit), columns(Machine), columns(Storage)
_WORKLOAD = sa.cast(_UNIT.workload, sa.Text)
_UNIT_TROUBLES = (
    _UNIT.failure.is_not(None),
    _WORKLOAD.contains('"blocked"'),
    _WORKLOAD.contains('"waiting"') | (_UNIT.settled < _UNIT.due) | (_UNIT.life == "dying"),
)
_MACHINE_TROUBLES = (
    _MACHINE.failed == sa.true(),
    (_MACHINE.up == sa.false()) & (_MACHINE.hostname != ""),
    (_MACHINE.boot_warning != "") | (sa.cast(_MACHINE.troubles, sa.Text) != "{}"),
    (_MACHINE.up == sa.false()) | (_MACHINE.life == "dying"),
)


def explain(model: ModelScope, request: Why) -> Explanation:
    name = request.entity
    if not name:
        return _explain(model, model.find(Application, remote=False), [], [], [])
    if is_machine(name):
        model.machine(name)
        inside = (_MACHINE.id == name) | (_MACHINE.parent == name)
        units = (_UNIT.machine == name) | _UNIT.machine.startswith(f"{name}/")
        return _explain(model, [], [inside], [units], [_STORAGE.machine == name])
    if "/" not in name:
        return _explain_units(model, [model.application(name)], _UNIT.application == name)
    if model.exists(Storage, id=name) and not model.exists(Unit, name=name):
        return _explain(model, [], [sa.false()], [sa.false()], [_STORAGE.id == name])
    return _explain_units(model, [], _UNIT.name == receiving_unit(model, name).name)


def _explain_units(
    model: ModelScope, applications: list[Application], units: Condition
) -> Explanation:
    hosts = model.exists_for(Unit, _UNIT.machine == _MACHINE.id, units)
    storage = model.exists_for(Unit, _UNIT.name == _STORAGE.unit, units)
    return _explain(model, applications, [hosts], [units], [storage], from_units=True)


def _explain(
    model: ModelScope,
    applications: list[Application],
    of_machines: list[Condition],
    of_units: list[Condition],
    of_storage: list[Condition],
    *,
    from_units: bool = False,
) -> Explanation:
    """A root keeps the chain that reached it first, so what was asked about is followed first."""
    machine_pages = [
        model.find(Machine, trouble, *of_machines, order=[_MACHINE.id], limit=MAX_SUSPECTS)
        for trouble in _MACHINE_TROUBLES
    ]
    machines = list({each.id: each for page in machine_pages for each in page}.values())
    stranded = _UNIT.machine.in_([each.id for each in machines if not each.up])
    unit_pages = [
        model.find(Unit, trouble, *of_units, order=[_UNIT.name], limit=MAX_SUSPECTS)
        for trouble in (*_UNIT_TROUBLES, stranded)
    ]
    storage_pages = [
        model.find(Storage, trouble, *of_storage, order=[_STORAGE.id], limit=MAX_SUSPECTS)
        for trouble in (_STORAGE.failed == sa.true(), _STORAGE.at_rest == sa.false())
    ]
    inquiry = Inquiry(model, machines)
    for machine in [] if from_units else machines:
        inquiry.follow_machine(machine)
    for unit in {each.name: each for page in unit_pages for each in page}.values():
        inquiry.follow_unit(unit)
    for machine in machines if from_units else []:
        inquiry.follow_machine(machine)
    for storage in (each for page in storage_pages for each in page):
        inquiry.follow_storage(storage)
    for application in applications:
        inquiry.follow_application(application)
    causes = inquiry.causes()
    sizes = [*map(len, machine_pages), *map(len, unit_pages), *map(len, storage_pages)]
    return Explanation(
        tuple(causes[:MAX_CAUSES]), len(causes) > MAX_CAUSES or MAX_SUSPECTS in sizes
    )
