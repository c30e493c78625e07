"""Which of a model's machines stand for a bundle's.

What an earlier deploy recorded comes first. A machine with no record, such as one added by hand,
can stand for one of the bundle's if it has a unit that the bundle puts there. The surest evidence
is used first, so that losing one machine does not shift the others.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import NamedTuple

from grigri.domain.bundles.bundle import Bundle, BundleMachine, MachineMap
from grigri.domain.bundles.targets import Slot, Target
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.domain.frozen import frozen
from grigri.domain.names import natural_order

Targets = Mapping[str, Sequence[Target]]  # by application, one for each unit
_Items = frozenset[tuple[str, str]]


@frozen
class ModelContents:
    """Where a model's living units are."""

    machines: Sequence[str]  # in order, containers too
    units: Mapping[str, Sequence[str]]  # by application, its units' machines in order
    numbers: Mapping[str, Sequence[int]] = field(default_factory=dict)  # of those units
    details: Mapping[str, BundleMachine] = field(default_factory=dict)  # by machine
    bundle_numbers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by machine
    bundle_positions: Mapping[str, Sequence[int | None]] = field(default_factory=dict)  # of units
    leaders: Mapping[str, int] = field(default_factory=dict)  # indexes into `units`
    losing_units: frozenset[str] = frozenset()  # the machines of units that are being removed
    controllers: frozenset[str] = frozenset()  # the machines that run the controller

    def count(self, application: str) -> int:
        return len(self.units.get(application, ()))

    def unit_name(self, application: str, index: int) -> str:
        numbers = self.numbers.get(application)
        return f"{application}/{numbers[index] if numbers else index}"

    def positions(self, application: str, count: int) -> list[int]:
        """Its units' numbers, less those that earlier deploys of `count` units used up."""
        numbers = self.numbers.get(application) or range(self.count(application))
        is_whole = 0 < count == len(numbers) and max(numbers) - min(numbers) < count
        used = min(numbers) if is_whole and min(numbers) % count == 0 else 0
        return [number - used for number in numbers]


@frozen
class Recorded:
    machines: dict[str, str] = field(default_factory=dict)  # the model's, by the bundle's number
    units: dict[Slot, int] = field(default_factory=dict)  # indexes into `ModelContents.units`


class _Place(NamedTuple):
    """Where one unit is, or is to be."""

    application: str
    machine: str
    in_container: bool
    position: int | None = None  # None if it is no evidence


class _Traits(NamedTuple):
    constraints: _Items = frozenset()
    annotations: _Items = frozenset()
    tenants: frozenset[tuple[tuple[str, bool], int]] = frozenset()


_Sides = tuple[list[_Place], list[_Place]]  # the bundle's and the model's
_Key = Callable[[_Place, _Traits], Hashable]
# What two places must share, and whether the model's machine must meet the bundle's constraints.
# The first two hold only for an application that has all its units.
_LIKENESSES: tuple[tuple[_Key, bool], ...] = (
    (lambda place, traits: (place.in_container, traits), True),
    (lambda place, traits: (place.in_container, traits.tenants), True),
    (lambda place, traits: (place.in_container, traits.constraints), True),
    (lambda place, _: place.in_container, True),
    (lambda place, _: place.in_container, False),
    (lambda _, __: None, False),
)
_TIE_BREAKS: tuple[Callable[[_Place], Hashable], ...] = (
    lambda place: place.machine if place.position is None else place.position,
    lambda place: place.machine,
    lambda _: None,
)


def match_machines(
    bundle: Bundle, targets: Targets, contents: ModelContents, given: MachineMap, recorded: Recorded
) -> dict[str, str]:
    """The model's machine for each of the bundle's that it has."""
    machines = given_machines(bundle, contents, given) | recorded.machines
    present = {name: contents.units[name] for name in targets if name in contents.units}
    if not contents.units.keys() & bundle.applications:
        return machines
    matcher = _Matcher(
        machines,
        {host_of(present[slot.application][index]) for slot, index in recorded.units.items()},
        _traits(bundle.machines, _tenants(targets)),
        _traits(contents.details, (_at(n, each) for n in present for each in present[n])),
    )
    lookalikes = matcher.lookalikes()
    places = {name: _places(name, targets[name], contents, lookalikes) for name in present}
    whole = [name for name in present if len(present[name]) >= len(targets[name])]
    for rank, (likeness, must_fit) in enumerate(_LIKENESSES):
        names = whole if rank < 2 else present
        matcher.pair([places[name] for name in names], likeness, must_fit)
    # The bundle has been here before, and has left those of its machines that are idle.
    busy = {host_of(machine) for each in contents.units.values() for machine in each}
    busy |= {  # Those of other bundles are not idle.
        machine
        for machine, numbers in contents.bundle_numbers.items()
        if numbers and not numbers.keys() & bundle.applications
    }
    idle = [_at("", each) for each in contents.machines if "/" not in each and each not in busy]
    used = {target.machine for each in targets.values() for target in each}
    unused = [_at("", each) for each in sorted(bundle.machines.keys() - used, key=natural_order)]
    for likeness, must_fit in _LIKENESSES:
        matcher.pair([(unused, idle)], likeness, must_fit)
    return machines


def host_of(machine: str) -> str:
    return machine.partition("/")[0]


class _Matcher:
    """Adds to `machines`. Each of the model's stands for at most one of the bundle's."""

    def __init__(
        self,
        machines: dict[str, str],
        taken: set[str],
        ours: Mapping[str, _Traits],
        theirs: Mapping[str, _Traits],
    ) -> None:
        self._machines, self._ours = machines, ours
        # What no machine of the bundle asks for, such as the model's constraints, says nothing.
        asked = frozenset(item for each in ours.values() for item in each.constraints)
        self._theirs = defaultdict(
            _Traits, {n: t._replace(constraints=t.constraints & asked) for n, t in theirs.items()}
        )
        self._taken = taken | set(machines.values())

    def lookalikes(self) -> set[str]:
        """The model's machines that have the constraints and the units of one of the bundle's."""
        ours = {(each.constraints, each.tenants) for each in self._ours.values()}
        return {n for n, each in self._theirs.items() if (each.constraints, each.tenants) in ours}

    def pair(self, sides: Sequence[_Sides], likeness: _Key, must_fit: bool) -> None:
        for tie_break in _TIE_BREAKS:
            for wanted, held in sides:
                alike: defaultdict[Hashable, dict[str, None]] = defaultdict(dict)
                for place in held:
                    if place.machine not in self._taken:
                        key = likeness(place, self._theirs[place.machine]), tie_break(place)
                        alike[key][place.machine] = None
                # One with few constraints must not take the only machine that suits another.
                for place in sorted(wanted, key=lambda p: -len(self._ours[p.machine].constraints)):
                    key = likeness(place, self._ours[place.machine]), tie_break(place)
                    self._take(place.machine, alike[key], must_fit)

    def _take(self, number: str, candidates: dict[str, None], must_fit: bool) -> None:
        if number in self._machines:
            return
        asked = self._ours[number].constraints
        for machine in candidates:
            fits = not must_fit or asked <= self._theirs[machine].constraints
            if fits and machine not in self._taken:
                self._machines[number] = machine
                self._taken.add(machine)
                del candidates[machine]
                return


def _at(application: str, machine: str, position: int | None = None) -> _Place:
    return _Place(application, host_of(machine), "/" in machine, position)


def _places(
    name: str, targets: Sequence[Target], contents: ModelContents, lookalikes: set[str]
) -> _Sides:
    """Those on the bundle's machines, and those of the units that may be on them."""
    wanted = [
        _Place(name, target.machine, bool(target.container), position)
        for position, target in enumerate(targets)
        if target.machine
    ]
    numbered = zip(contents.units[name], contents.positions(name, len(targets)), strict=True)
    held = [_at(name, machine, position) for machine, position in numbered]
    free = {position for position, target in enumerate(targets) if not target.machine}
    if len(held) < len(targets):
        # A unit that replaced another may stand for any that is gone, so its machine must tell.
        is_in_doubt = bool(free - {each.position for each in held})
        pinned = {each.position for each in wanted}
        return wanted, [
            each
            for each in held
            if each.position in pinned
            or (each.position not in free and (each.machine in lookalikes or not is_in_doubt))
        ]
    if {each.machine for each in held} == {each.machine for each in wanted}:
        # The machines have the bundle's numbers, in whatever order the units came.
        wanted = [each._replace(position=None) for each in wanted]
        return wanted, [each._replace(position=None) for each in held]
    return wanted, sorted(held, key=lambda each: each.position in free)


def _tenants(targets: Targets) -> Iterator[_Place]:
    """Each unit that is to be on one of the bundle's machines, or beside one that is."""
    for name, each in targets.items():
        for target in each:
            first = target
            if target.beside and target.beside.application in targets:
                first = targets[target.beside.application][target.beside.position]
            if first.machine:
                yield _Place(name, first.machine, bool(target.container or first.container))


def _traits(machines: Mapping[str, BundleMachine], places: Iterable[_Place]) -> dict[str, _Traits]:
    tenants: defaultdict[str, Counter[tuple[str, bool]]] = defaultdict(Counter)
    for place in places:
        tenants[place.machine][place.application, place.in_container] += 1
    traits = {}
    for name in {*machines, *tenants}:
        machine = machines.get(name, BundleMachine())
        traits[name] = _Traits(
            constraint_items(machine.constraints),
            frozenset(machine.annotations.items()),
            frozenset(tenants[name].items()),
        )
    return traits


def constraint_items(text: str) -> _Items:
    try:
        return frozenset(parse_constraints(text).values.items())
    except Invalid:
        return frozenset()  # The bundle's checks report it.


def given_machines(bundle: Bundle, contents: ModelContents, given: MachineMap) -> dict[str, str]:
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
