"""Adding the machines and units that a bundle's plan calls for."""

from grigri.domain.bases import parse_base
from grigri.domain.bundles.bundle import Bundle, BundleMachine
from grigri.domain.bundles.difference import Mismatch
from grigri.domain.bundles.faults import Faults
from grigri.domain.bundles.matching import ModelContents, Targets, host_of
from grigri.domain.bundles.plan import BundlePlan
from grigri.domain.bundles.recorded import is_placed
from grigri.domain.bundles.targets import Target, targets_of
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Conflict, quoted
from grigri.domain.placement import NewMachine
from grigri.domain.runtime import BaseRequest
from grigri.operations.applications.units import add_units_to
from grigri.operations.bundles.comparing import compare_machine
from grigri.operations.bundles.describing import contents_of
from grigri.operations.bundles.recording import record_machines, record_units
from grigri.operations.machines.bases import default_base, runtime_for
from grigri.operations.machines.machines import place
from grigri.operations.models.annotations import set_annotations
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.wire.annotations import SetAnnotations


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
    prune: bool,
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
    details = contents_of(model).details if machines else {}
    for number, machine in machines.items():
        with faults.of("machine", number):
            sync_annotations(model, machine, bundle.machines[number], details[machine], prune=prune)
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
    # A record of a unit on an idle machine would read as another bundle's placement.
    named = {target.machine for each in targets.values() for target in each}
    idle, positions = {machines[number] for number in machines.keys() - named}, {}
    for slot, machine in units.items():
        target = targets[slot.application][slot.position]
        host = units.get(target.beside) if target.beside else machines.get(target.machine or "")
        if is_placed(target, machine, host) and host_of(machine) not in idle:
            positions[names[slot]] = slot.position
    record_machines(model, targets, machines)
    record_units(model, targets, positions)


def sync_annotations(
    model: ModelScope, machine: str, wanted: BundleMachine, held: BundleMachine, *, prune: bool
) -> None:
    if wanted.annotations == held.annotations:
        return
    found = (each for each in compare_machine(model, machine, wanted, held) if each.is_annotation)
    changes = {each.path[1]: each.bundle or "" for each in found}
    if changes := {key: v for key, v in changes.items() if prune or key in wanted.annotations}:
        set_annotations(model, SetAnnotations("machine", changes, machine))
        model.note(f"- set the annotations of machine {machine}")


def warn_of_what_stays(
    model: ModelScope, bundle: Bundle, contents: ModelContents, plan: BundlePlan, faults: Faults
) -> None:
    """Name what the bundle asks for that only a removal could bring about."""
    for number, name in plan.machines.items():
        with faults.of("machine", number):
            wanted = bundle.machines[number]
            for each in compare_machine(model, name, wanted, contents.details[name]):
                if each.path == ("base",):
                    raise other_base(each)
                if each.path == ("constraints",):
                    model.warn(f"{misfit_of(each, wanted)}, and stays as it is")
    for name, wanted_application in bundle.applications.items():
        if (held := contents.count(name)) > (asked := wanted_application.num_units):
            model.warn(
                f'"{name}" keeps {held} units, where the bundle has {asked}; '
                "add --prune to remove them"
            )


def warn_of_misplaced_units(model: ModelScope, targets: Targets, plan: BundlePlan) -> None:
    for slot, machine in plan.units.items():
        target = targets[slot.application][slot.position]
        host = plan.units.get(target.beside) if target.beside else None
        if not is_placed(target, machine, host or plan.machines.get(target.machine or "")):
            model.warn(
                f'a unit of "{slot.application}" stays on machine {machine}, '
                "which is not where the bundle puts it; a unit cannot be moved"
            )


def misfit_of(mismatch: Mismatch, wanted: BundleMachine) -> str:
    """For a machine's base or its constraints, neither of which can be changed."""
    if mismatch.path == ("base",):
        return f"machine {mismatch.name} runs on {mismatch.model}, not {mismatch.bundle}"
    return f"machine {mismatch.name} was not made with the constraints {quoted(wanted.constraints)}"


def other_base(mismatch: Mismatch) -> Conflict:
    return Conflict(
        f"it runs on {mismatch.model}, and the bundle asks for {mismatch.bundle}",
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
