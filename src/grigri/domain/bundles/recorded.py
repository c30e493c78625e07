"""What earlier deploys recorded: the bundle machine of each machine, and the place of each unit.

A bundle has no name, so its records are found by its applications. They are used together or not
at all: a bundle that contradicts one has been numbered anew, as an export is. The exception
is an application that the bundle scales down, which keeps the records of its other machines.
"""

from collections.abc import Mapping, Set

from grigri.domain.bundles.bundle import Bundle, BundleMachine, MachineMap
from grigri.domain.bundles.matching import (
    ModelContents,
    Recorded,
    Targets,
    constraint_items,
    given_machines,
    host_of,
)
from grigri.domain.bundles.targets import Slot, Target


def recorded_for(
    bundle: Bundle, targets: Targets, contents: ModelContents, given: MachineMap
) -> Recorded:
    if given.existing:
        # A machine that the last deploy made may happen to have another's number in the bundle.
        alone = recorded_for(bundle, targets, contents, MachineMap(given.pairs))
        if alone.machines.keys() == bundle.machines.keys():
            return alone
    shrinking = {name for name in targets if len(targets[name]) < contents.count(name)}
    attempts: list[set[str]] = [set(), shrinking] if shrinking else [set()]
    found = (_if_consistent(bundle, targets, contents, given, each) for each in attempts)
    return next(filter(None, found), Recorded())


def _if_consistent(
    bundle: Bundle, targets: Targets, contents: ModelContents, given: MachineMap, shrunk: Set[str]
) -> Recorded | None:
    named = {(name, target.machine) for name in shrunk for target in targets[name]}
    pairs = {
        (number, machine)
        for machine, numbers in contents.bundle_numbers.items()
        for name, number in numbers.items()
        if name in bundle.applications and (name not in shrunk or (name, number) in named)
    }
    units = {
        Slot(name, position): index
        for name in targets
        for index, position in enumerate(contents.bundle_positions.get(name, ()))
        if position is not None and name not in shrunk
    }
    machines, every = dict(pairs), pairs | given_machines(bundle, contents, given).items()
    is_one_to_one = len(every) == len(dict(every)) == len({machine for _, machine in every})
    places = {slot: contents.units[slot.application][index] for slot, index in units.items()}
    holds = (
        is_one_to_one
        and _machines_agree(bundle, contents, machines)
        and all(_unit_agrees(slot, targets, machines, places) for slot in units)
        and not any(_was_pinned(slot, targets, contents, places[slot]) for slot in units)
    )
    return Recorded(machines, units) if holds else None


def is_placed(target: Target, machine: str, host: str | None) -> bool:
    """`host` is the model's machine for the machine or the unit that the target names."""
    if target.container and f"/{target.container}/" not in machine:
        return False
    if not (target.machine or target.beside):
        return True
    return host is not None and (
        host_of(machine) == host_of(host) if target.container else machine == host
    )


def _unit_agrees(
    slot: Slot, targets: Targets, machines: Mapping[str, str], places: Mapping[Slot, str]
) -> bool:
    if slot.position >= len(targets[slot.application]):
        return False
    target, place = targets[slot.application][slot.position], places[slot]
    host = places.get(target.beside, place) if target.beside else machines.get(target.machine or "")
    return is_placed(target, place, host)


def _was_pinned(slot: Slot, targets: Targets, contents: ModelContents, place: str) -> bool:
    """Whether it was put on a numbered machine, and this bundle names none for it.

    The number is then another bundle's, which shares the application.
    """
    target = targets[slot.application][slot.position]
    number = contents.bundle_numbers.get(host_of(place), {}).get(slot.application)
    if target.machine or target.beside or number is None:
        return False
    return all(each.machine != number for each in targets[slot.application])


def _machines_agree(bundle: Bundle, contents: ModelContents, machines: Mapping[str, str]) -> bool:
    """Not if a machine lacks something that the bundle asks of it, and that another one has."""
    held = {number: _features(contents.details[machine]) for number, machine in machines.items()}
    anywhere = set().union(*held.values())
    return all(
        number in bundle.machines and _features(bundle.machines[number]) & anywhere <= held[number]
        for number in machines
    )


def _features(machine: BundleMachine) -> set[tuple[str, str]]:
    return {
        ("base", machine.base),
        *constraint_items(machine.constraints),
        *machine.annotations.items(),
    }
