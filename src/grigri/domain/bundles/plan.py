"""The bundle planner: which machines and units a bundle adds. Nothing is moved or removed.

A model does not record which bundle made what. What it already has of one is worked out from
where its units are, so a model that was built by hand counts the same.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from grigri.domain.bundles.bundle import Bundle, MachineMap
from grigri.domain.bundles.targets import Slot, Target
from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.domain.frozen import frozen
from grigri.domain.names import natural_order

Targets = Mapping[str, Sequence[Target]]  # by application, one for each unit


@frozen
class ModelContents:
    """Where a model's living units are."""

    machines: Sequence[str]  # in order, containers too
    units: Mapping[str, Sequence[str]]  # by application, its units' machines in order


@frozen
class BundlePlan:
    machines: dict[str, str]  # the model's machine for each of the bundle's that it has
    new_machines: list[str]
    units: dict[Slot, str]  # the machine of each unit that the model has
    new_units: dict[Slot, Target]  # each comes after the one that it is to be beside


def plan_bundle(
    bundle: Bundle, targets: Targets, contents: ModelContents, given: MachineMap
) -> BundlePlan:
    machines = match_machines(bundle, targets, contents, given)
    units: dict[Slot, str] = {}
    for name in sorted(targets, key=lambda name: any(each.beside for each in targets[name])):
        units |= _match_units(name, targets[name], contents.units.get(name, ()), machines, units)
    missing = {
        slot: target
        for name in targets
        for position, target in enumerate(targets[name])
        if (slot := Slot(name, position)) not in units
    }
    new_machines = sorted(bundle.machines.keys() - machines, key=natural_order)
    return BundlePlan(machines, new_machines, units, _in_order(missing))


def match_machines(
    bundle: Bundle, targets: Targets, contents: ModelContents, given: MachineMap
) -> dict[str, str]:
    machines = _given_machines(bundle, contents, given)
    taken = set(machines.values())
    # An application that lacks units says less surely which of them is where.
    for name in sorted(targets, key=lambda n: len(contents.units.get(n, ())) < len(targets[n])):
        for target, machine in zip(targets[name], contents.units.get(name, ()), strict=False):
            host = host_of(machine) if target.container else machine
            if target.machine and target.machine not in machines and host not in taken:
                machines[target.machine] = host
                taken.add(host)
    if contents.units.keys() & bundle.applications:
        # The bundle has been here before, and has left those of its machines that are idle.
        taken |= {host_of(machine) for each in contents.units.values() for machine in each}
        idle = [each for each in contents.machines if "/" not in each and each not in taken]
        used = {target.machine for each in targets.values() for target in each}
        unused = sorted(bundle.machines.keys() - used - machines.keys(), key=natural_order)
        machines.update(zip(unused, idle, strict=False))
    return machines


def host_of(machine: str) -> str:
    return machine.partition("/")[0]


def _given_machines(bundle: Bundle, contents: ModelContents, given: MachineMap) -> dict[str, str]:
    known = set(contents.machines)
    for number, machine in given.pairs.items():
        if number not in bundle.machines:
            raise NotFound(f"--map-machines names {quoted(number)}, which the bundle does not have")
        if machine not in known:
            raise NotFound(
                f"--map-machines names {quoted(machine)}, which the model does not have",
                cure="run 'grigri machines' to list them",
            )
    same = known & bundle.machines.keys() if given.existing else set()
    return {number: number for number in same} | given.pairs


def _match_units(
    name: str,
    targets: Sequence[Target],
    present: Sequence[str],
    machines: Mapping[str, str],
    others: Mapping[Slot, str],
) -> dict[Slot, str]:
    """Units that are where a target asks take that one; the rest take the first that are left."""
    spare = dict(enumerate(present))
    at: defaultdict[tuple[str, bool], list[int]] = defaultdict(list)
    for index, machine in spare.items():
        at[machine, False].append(index)
        if "/" in machine:
            at[host_of(machine), True].append(index)
    matched: dict[Slot, str] = {}
    for position, target in enumerate(targets):
        wanted = others.get(target.beside) if target.beside else machines.get(target.machine or "")
        if wanted:
            there = at[host_of(wanted), True] if target.container else at[wanted, False]
            if (found := next((each for each in there if each in spare), None)) is not None:
                matched[Slot(name, position)] = spare.pop(found)
    left = [slot for n in range(len(targets)) if (slot := Slot(name, n)) not in matched]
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
