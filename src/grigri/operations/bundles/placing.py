"""Adding the machines and units that a bundle's plan calls for."""

from collections import defaultdict

from grigri.domain.bases import Base, parse_base
from grigri.domain.bundles.bundle import Bundle, BundleMachine
from grigri.domain.bundles.faults import Faults
from grigri.domain.bundles.matching import ModelContents, Targets, host_of
from grigri.domain.bundles.plan import BundlePlan
from grigri.domain.bundles.recorded import is_placed
from grigri.domain.bundles.targets import Target, targets_of
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Conflict, quoted
from grigri.domain.names import natural_order
from grigri.domain.placement import NewMachine
from grigri.domain.runtime import BaseRequest
from grigri.operations.applications.units import add_units_to
from grigri.operations.bundles.recording import record_machines, record_units
from grigri.operations.machines.bases import default_base, policy_of, runtime_for
from grigri.operations.machines.machines import place
from grigri.operations.models.annotations import get_annotations, set_annotations
from grigri.operations.scope import ModelScope
from grigri.store.records.annotations import Annotations
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.wire.annotations import GetAnnotations, SetAnnotations


def contents_of(model: ModelScope) -> ModelContents:
    units: defaultdict[str, list[str]] = defaultdict(list)
    numbers: defaultdict[str, list[int]] = defaultdict(list)
    positions: defaultdict[str, list[int | None]] = defaultdict(list)
    living = model.pluck(
        Unit,
        lambda u: (u.name, u.application, u.machine, u.principal, u.bundle_position),
        life="alive",
    )
    living = sorted(living, key=lambda u: natural_order(u[0]))
    for name, application, machine, principal, position in living:
        if not principal:
            units[application].append(machine)
            numbers[application].append(int(name.rpartition("/")[2]))
            positions[application].append(position)
    notes = dict(model.pluck(Annotations, lambda a: (a.entity, a.data)))
    machines = model.find(Machine, life="alive")
    applications = set(model.pluck(Application, lambda a: a.name, life="alive"))
    recorded = {
        each.id: {name: n for name, n in each.bundle_numbers.items() if name in applications}
        for each in machines
    }
    details = {
        each.id: BundleMachine(str(each.base), str(each.constraints), notes.get(each.id, {}))
        for each in machines
    }
    ids = sorted(details, key=natural_order)
    return ModelContents(ids, dict(units), dict(numbers), details, recorded, dict(positions))


def valid_targets(bundle: Bundle, faults: Faults) -> dict[str, list[Target]]:
    """Those of the applications in which no fault has been found."""
    sound = (name for name in bundle.applications if not faults.has("application", name))
    return {name: targets_of(bundle, name) for name in sound}


def add_machines_and_units(
    model: ModelScope,
    bundle: Bundle,
    targets: Targets,
    plan: BundlePlan,
    faults: Faults,
    *,
    force: bool,
) -> None:
    """Whatever needs something that has a fault is passed over, to spare the user its echo."""
    machines, units, names = dict(plan.machines), dict(plan.units), dict(plan.names)
    tenants = {
        target.machine: slot.application
        for slot, target in reversed(plan.new_units.items())
        if target.machine and not target.container
    }
    for number in plan.new_machines:
        if not faults.has("machine", number):
            with faults.of("machine", number):
                machines[number] = _add_machine(model, bundle, number, tenants.get(number))
    for number, machine in machines.items():
        with faults.of("machine", number):
            _sync_annotations(model, machine, bundle.machines[number].annotations)
    for slot, target in plan.new_units.items():
        host = units.get(target.beside) if target.beside else machines.get(target.machine or "")
        if faults.has("application", slot.application):
            continue
        if host or not (target.beside or target.machine):
            with faults.of("application", slot.application):
                application = model.application(slot.application)
                (unit,) = add_units_to(model, application, 1, _to(target, host), force=force)
                units[slot], names[slot] = unit.machine, unit.name
                model.note(f"- add unit {unit.name} to machine {unit.machine}")
    positions = {}
    for slot, machine in units.items():
        target = targets[slot.application][slot.position]
        host = units.get(target.beside) if target.beside else machines.get(target.machine or "")
        if is_placed(target, machine, host):
            positions[names[slot]] = slot.position
    record_machines(model, targets, machines)
    record_units(model, targets, positions)


def _sync_annotations(model: ModelScope, machine: str, wanted: dict[str, str]) -> None:
    held = get_annotations(model, GetAnnotations("machine", machine)) if wanted else {}
    if any(held.get(key, "") != value for key, value in wanted.items()):
        set_annotations(model, SetAnnotations("machine", wanted, machine))
        model.note(f"- set the annotations of machine {machine}")


def warn_of_what_stays(
    model: ModelScope, bundle: Bundle, targets: Targets, plan: BundlePlan, faults: Faults
) -> None:
    """Name what the bundle asks for that only a removal could bring about."""
    for number, name in plan.machines.items():
        with faults.of("machine", number):
            _check_machine(model, bundle.machines[number], model.machine(name))
    for name, machines in contents_of(model).units.items():
        asked = len(targets.get(name, ()))
        if name in targets and len(machines) > asked:
            model.warn(
                f'"{name}" keeps {len(machines)} units, where the bundle has {asked}; '
                "only 'grigri remove-unit' removes one"
            )
    for slot, machine in plan.units.items():
        target = targets[slot.application][slot.position]
        host = plan.units.get(target.beside) if target.beside else None
        if not is_placed(target, machine, host or plan.machines.get(target.machine or "")):
            model.warn(
                f'a unit of "{slot.application}" stays on machine {machine}, '
                "which is not where the bundle puts it; a unit cannot be moved"
            )


def _check_machine(model: ModelScope, wanted: BundleMachine, machine: Machine) -> None:
    check_base(model, machine.base, wanted.base)
    if (
        not parse_constraints(wanted.constraints).values.items()
        <= machine.constraints.values.items()
    ):
        model.warn(
            f"machine {machine.id} was not made with the constraints {quoted(wanted.constraints)}, "
            "and stays as it is"
        )


def check_base(model: ModelScope, base: Base, wanted: str) -> None:
    asked = parse_base(wanted) if wanted else base
    is_substituted = policy_of(model).substitute and model.cloud.runtime(base).stands_in
    if asked != base and not is_substituted:
        raise Conflict(
            f"it runs on {base}, and the bundle asks for {asked}",
            cure="give it that base in the bundle, or remove it first, which destroys its data",
        )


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
