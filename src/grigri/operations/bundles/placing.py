"""Adding the machines and units that a bundle's plan calls for."""

from collections import defaultdict

from grigri.domain.bases import parse_base
from grigri.domain.bundles.bundle import Bundle
from grigri.domain.bundles.faults import Faults
from grigri.domain.bundles.plan import Layout, Plan, host_of
from grigri.domain.bundles.targets import Target, targets_of
from grigri.domain.constraints import parse_constraints
from grigri.domain.names import natural_order
from grigri.domain.placement import NewMachine
from grigri.domain.runtime import BaseRequest
from grigri.operations.bases import default_base, runtime_for
from grigri.operations.machines import place
from grigri.operations.scope import ModelScope
from grigri.operations.units import add_units_to
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine


def layout_of(model: ModelScope) -> Layout:
    units: defaultdict[str, list[str]] = defaultdict(list)
    living = model.pluck(Unit, "name application machine principal", life="alive")
    for _, application, machine, principal in sorted(living, key=lambda row: natural_order(row[0])):
        if not principal:
            units[application].append(machine)
    machines = sorted(model.pluck(Machine, "id", life="alive"), key=natural_order)
    return Layout(machines, dict(units))


def sound_targets(bundle: Bundle, faults: Faults) -> dict[str, list[Target]]:
    """Those of the applications in which no fault has been found."""
    sound = (name for name in bundle.applications if not faults.concern("application", name))
    return {name: targets_of(bundle, name) for name in sound}


def add_machines_and_units(
    model: ModelScope, bundle: Bundle, plan: Plan, faults: Faults, *, force: bool
) -> None:
    """Whatever needs something that has a fault is passed over, to spare the user its echo."""
    machines, units = dict(plan.machines), dict(plan.units)
    tenants = {
        target.machine: slot.application
        for slot, target in reversed(plan.new_units.items())
        if target.machine and not target.container
    }
    for number in plan.new_machines:
        if not faults.concern("machine", number):
            with faults.of("machine", number):
                machines[number] = _add_machine(model, bundle, number, tenants.get(number))
    for slot, target in plan.new_units.items():
        host = units.get(target.beside) if target.beside else machines.get(target.machine or "")
        if faults.concern("application", slot.application):
            continue
        if host or not (target.beside or target.machine):
            with faults.of("application", slot.application):
                application = model.application(slot.application)
                (unit,) = add_units_to(model, application, 1, _to(target, host), force=force)
                units[slot] = unit.machine
                model.note(f"- add unit {unit.name} to machine {unit.machine}")


def _add_machine(model: ModelScope, bundle: Bundle, number: str, tenant: str | None) -> str:
    """One that names no base takes that of the first application that is put on it."""
    wanted = bundle.machines[number]
    if not wanted.base and tenant and (application := model.get(Application, tenant)):
        base = application.base
    else:
        text = wanted.base or bundle.default_base
        asked = parse_base(text) if text else default_base(model)
        base = runtime_for(model, model.cloud, BaseRequest(asked=asked)).base
    machine = place(model, NewMachine(), base, parse_constraints(wanted.constraints))
    model.note(f"- add machine {machine.id} (bundle machine {number})")
    return machine.id


def _to(target: Target, host: str | None) -> list[str]:
    """As `--to` has it. A container beside a unit that is in one goes on the same host."""
    if target.container:
        return [f"{target.container}:{host_of(host)}" if host else target.container]
    return [host] if host else []
