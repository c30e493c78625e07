"""The bundle planner: which machines and units a bundle adds. Nothing is moved or removed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from grigri.domain.bundles.bundle import Bundle, MachineMap
from grigri.domain.bundles.matching import ModelContents, Targets, host_of, match_machines
from grigri.domain.bundles.recorded import recorded_for
from grigri.domain.bundles.targets import Slot, Target
from grigri.domain.errors import Conflict, Invalid
from grigri.domain.frozen import frozen
from grigri.domain.names import natural_order


@frozen
class BundlePlan:
    machines: dict[str, str]  # the model's machine for each of the bundle's that it has
    new_machines: list[str]
    units: dict[Slot, str]  # the machine of each unit that the model has
    new_units: dict[Slot, Target]  # each comes after the one that it is to be beside
    names: dict[Slot, str]  # of the units that the model has


def plan_bundle(
    bundle: Bundle, targets: Targets, contents: ModelContents, given: MachineMap
) -> BundlePlan:
    return plan_of(bundle, targets, contents, *match_bundle(bundle, targets, contents, given))


def match_bundle(
    bundle: Bundle, targets: Targets, contents: ModelContents, given: MachineMap
) -> tuple[dict[str, str], dict[Slot, int]]:
    """The model's machine for each of the bundle's that it has, and the index of each such unit."""
    recorded = recorded_for(bundle, targets, contents, given)
    machines = match_machines(bundle, targets, contents, given, recorded)
    places: dict[Slot, str] = {}
    units: dict[Slot, int] = {}
    for name in sorted(targets, key=lambda name: any(each.beside for each in targets[name])):
        found = _match_units(name, targets[name], contents, machines, places, recorded.units)
        places |= {slot: contents.units[name][index] for slot, index in found.items()}
        units |= found
    return machines, units


def plan_of(
    bundle: Bundle,
    targets: Targets,
    contents: ModelContents,
    machines: dict[str, str],
    units: Mapping[Slot, int],
) -> BundlePlan:
    """Whatever has no match is added."""
    places = {slot: contents.units[slot.application][index] for slot, index in units.items()}
    names = {slot: contents.unit_name(slot.application, index) for slot, index in units.items()}
    missing = {
        slot: target
        for name in targets
        for position, target in enumerate(targets[name])
        if (slot := Slot(name, position)) not in units
    }
    new_machines = sorted(bundle.machines.keys() - machines, key=natural_order)
    _check_needed(new_machines, targets, missing)
    return BundlePlan(machines, new_machines, places, _in_order(missing), names)


def _check_needed(new: Sequence[str], targets: Targets, missing: Mapping[Slot, Target]) -> None:
    """A machine whose units are all elsewhere would stay empty, and be made again every time."""
    named = {target.machine for each in targets.values() for target in each}
    needed = {target.machine for target in missing.values()}
    for number in new:
        if number in named and number not in needed:
            raise Conflict(
                f"no machine of the model stands for the bundle's machine {number}, "
                "and its units are on others",
                cure=f"name one with --map-machines {number}=MACHINE",
            )


def _match_units(
    name: str,
    targets: Sequence[Target],
    contents: ModelContents,
    machines: Mapping[str, str],
    others: Mapping[Slot, str],
    recorded: Mapping[Slot, int],
) -> dict[Slot, int]:
    """Indexes into the application's units, for the targets that have one.

    A unit with no record takes the target that asks for its machine, or else that of its number.
    Failing that it takes one that asks for a new machine, and last of all any other.
    """
    positions = contents.positions(name, len(targets))
    present, slots = contents.units.get(name, ()), [Slot(name, n) for n in range(len(targets))]
    matched = {slot: recorded[slot] for slot in slots if slot in recorded}
    taken = set(matched.values())
    spare = {position: index for index, position in enumerate(positions) if index not in taken}
    at: defaultdict[tuple[str, bool], list[int]] = defaultdict(list)
    for position, machine in zip(positions, present, strict=True):
        at[machine, False].append(position)
        if "/" in machine:
            at[host_of(machine), True].append(position)
    nested = {position for position, index in spare.items() if "/" in present[index]}
    for position, target in enumerate(targets):
        wanted = others.get(target.beside) if target.beside else machines.get(target.machine or "")
        if wanted and Slot(name, position) not in matched:
            there = at[host_of(wanted), True] if target.container else at[wanted, False]
            if (found := next((each for each in there if each in spare), None)) is not None:
                matched[Slot(name, position)] = spare.pop(found)
    for position, target in enumerate(targets):
        is_alike = position in spare and (position in nested) == bool(target.container)
        if is_alike and Slot(name, position) not in matched:
            matched[Slot(name, position)] = spare.pop(position)
    for position, target in enumerate(targets):
        if not (target.machine or target.beside or Slot(name, position) in matched):
            alike = (each for each in spare if (each in nested) == bool(target.container))
            if (found := next(alike, None)) is not None:
                matched[Slot(name, position)] = spare.pop(found)
    left = [slot for slot in slots if slot not in matched]
    return matched | dict(zip(left, spare.values(), strict=False))


def _in_order(missing: dict[Slot, Target]) -> dict[Slot, Target]:
    """An application's units are added in order, so that their numbers are the bundle's."""
    order: TopologicalSorter[Slot] = TopologicalSorter()
    last: dict[str, Slot] = {}
    for slot, target in missing.items():
        before = (last.get(slot.application), target.beside)
        order.add(slot, *(each for each in before if each and each in missing))
        last[slot.application] = slot
    try:
        return {slot: missing[slot] for slot in order.static_order()}
    except CycleError as error:
        names = ", ".join(sorted({str(slot) for slot in error.args[1]})[:8])
        raise Invalid(
            f"the placements of {names} form a cycle", cure="put one of them on a machine"
        ) from None
