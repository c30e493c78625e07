"""The planner of `--prune`: a bundle's plan, with the units and machines that the bundle lacks.

A unit that is merely elsewhere stays, as moving it would lose its data. It is replaced only where
the model could not otherwise have one of the bundle's machines.
"""

from collections.abc import Callable, Iterator

from grigri.domain.bundles.bundle import Bundle, MachineMap
from grigri.domain.bundles.matching import ModelContents, Targets, given_machines, host_of
from grigri.domain.bundles.plan import BundlePlan, match_bundle, plan_of
from grigri.domain.bundles.recorded import is_placed
from grigri.domain.bundles.targets import Slot
from grigri.domain.errors import Conflict
from grigri.domain.frozen import frozen
from grigri.domain.names import natural_order

# Why the model's machine cannot stand for the bundle's of that number. Empty if it can.
Misfit = Callable[[str, str], str]


@frozen
class Pruning:
    plan: BundlePlan
    units: list[str]  # of the bundle's applications
    machines: list[str]  # hosts, each with its containers
    replaced: dict[str, str]  # those of the units that a new one replaces, each with the reason


def plan_pruning(
    bundle: Bundle, targets: Targets, contents: ModelContents, given: MachineMap, misfit: Misfit
) -> Pruning:
    machines, units = match_bundle(bundle, targets, contents, given)
    layout = _Layout(targets, contents, machines, units)
    layout.keep_leaders()
    mapped = dict(given_machines(bundle, contents, given).items() & machines.items())
    while problems := dict(layout.problems(misfit)):
        for number, reason in problems.items():
            if number in mapped:
                raise Conflict(
                    f"--map-machines names machine {mapped[number]} for {number}, but {reason}",
                    cure="change the bundle, or leave that machine out of the map",
                )
            layout.start_anew(number, reason)
    plan = plan_of(bundle, targets, contents, machines, units)
    present = {contents.unit_name(a, i) for a in targets for i in range(contents.count(a))}
    kept = {*machines.values(), *map(host_of, plan.units.values()), *contents.controllers}
    return Pruning(
        plan,
        sorted(present - set(plan.names.values()), key=natural_order),
        [each for each in contents.machines if "/" not in each and each not in kept],
        layout.replaced,
    )


class _Layout:
    """Changes `machines` and `units`, which are as `match_bundle` gives them."""

    def __init__(
        self,
        targets: Targets,
        contents: ModelContents,
        machines: dict[str, str],
        units: dict[Slot, int],
    ) -> None:
        self._targets, self._contents = targets, contents
        self._machines, self._units = machines, units
        self.replaced: dict[str, str] = {}
        self._slots_on: dict[str, list[Slot]] = {}  # by the bundle's machine
        for name in targets:
            for slot in (Slot(name, position) for position in range(len(targets[name]))):
                if number := _machine_under(slot, targets):
                    self._slots_on.setdefault(number, []).append(slot)

    def keep_leaders(self) -> None:
        """A leader that is left over takes the place of the last unit that it can stand in for."""
        followed = {target.beside for each in self._targets.values() for target in each}
        for name, leader in self._contents.leaders.items():
            slots = [Slot(name, n) for n in reversed(range(len(self._targets.get(name, ()))))]
            if leader in map(self._units.get, slots):
                continue
            place = self._contents.units[name][leader]
            for slot in slots:
                is_free = slot not in followed and self._may_take(slot, place)
                if is_free or self._place(slot) == place:
                    self._units[slot] = leader
                    break

    def problems(self, misfit: Misfit) -> Iterator[tuple[str, str]]:
        """Each of the bundle's machines that must be made anew, and why."""
        occupied = {host_of(self._place(slot)) for slot in self._units}
        # A machine goes with its last unit.
        going = {each for places in self._contents.units.values() for each in places}
        going = (going | self._contents.losing_units) - occupied - self._contents.controllers
        for number, machine in self._machines.items():
            if reason := misfit(number, machine):
                yield number, reason
            elif machine in going and not self._gets_unit(number):
                yield number, f"machine {machine} goes with its last unit"
        for number in self._slots_on.keys() - self._machines.keys():
            if not self._gets_unit(number):
                yield number, f"no machine of the model stands for the bundle's machine {number}"

    def start_anew(self, number: str, reason: str) -> None:
        self._machines.pop(number, None)
        for slot in self._slots_on.get(number, ()):
            if (index := self._units.pop(slot, None)) is not None:
                self.replaced[self._contents.unit_name(slot.application, index)] = reason

    def _gets_unit(self, number: str) -> bool:
        """A unit that is to be beside another follows that one, wherever it is."""
        missing = (slot for slot in self._slots_on.get(number, ()) if slot not in self._units)
        return any(self._targets[name][position].machine for name, position in missing)

    def _may_take(self, slot: Slot, place: str) -> bool:
        target = self._targets[slot.application][slot.position]
        if target.beside:
            return is_placed(target, place, self._place(target.beside) or None)
        if target.machine:
            return is_placed(target, place, self._machines.get(target.machine))
        is_alike = ("/" in place) == ("/" in self._place(slot))
        is_alone = host_of(place) not in self._machines.values()
        return is_alike and is_alone and is_placed(target, place, None)

    def _place(self, slot: Slot) -> str:
        """Empty if the model has no unit for it."""
        index = self._units.get(slot)
        return "" if index is None else self._contents.units[slot.application][index]


def _machine_under(slot: Slot, targets: Targets) -> str | None:
    """The bundle's machine that a unit is to be on, perhaps by way of the units it is beside."""
    seen, target = {slot}, targets[slot.application][slot.position]
    while target.beside and target.beside not in seen:
        seen.add(target.beside)
        target = targets[target.beside.application][target.beside.position]
    return target.machine
