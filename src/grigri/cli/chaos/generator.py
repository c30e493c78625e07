"""Which steps a chaos test takes: a pure function of the seed and the model's shape.

A pass has every kind of step for every application and relation. Later passes differ from the first
in their order and details. More rounds add steps, and change none of those before.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from grigri.cli.chaos.steps import (
    LATE_DATA,
    Fire,
    MoveLeader,
    Reboot,
    Refresh,
    Relate,
    Relation,
    ScaleDown,
    ScaleUp,
    Step,
)
from grigri.domain.faults import Fault
from grigri.domain.names import application_of
from grigri.wire.snapshot import ModelSnapshot

_REPEAT = Fault("repeat-hook", every=True)
_KILL = Fault("kill-hook", every=True)
_LATEST_CALL = 8
_PICKS = 10_000


@dataclass(frozen=True)
class Application:
    name: str
    units: int
    subordinate: bool = False
    has_storage: bool = False
    has_peers: bool = False


@dataclass(frozen=True)
class Shape:
    applications: tuple[Application, ...]  # those to disturb
    relations: tuple[Relation, ...]  # between two applications, of which one is to be disturbed

    def relations_of(self, name: str) -> list[Relation]:
        return [ends for ends in self.relations if any(e.application == name for e in ends)]


def shape_of(model: ModelSnapshot, names: Collection[str] = ()) -> Shape:
    """Of the named applications, or else of all, less those that have no unit."""
    stored = {application_of(each.attachment.unit) for each in model.storage if each.attachment}
    peered = {each.provider.application for each in model.relations if each.type == "peer"}
    applications = tuple(
        Application(name, units, each.subordinate, name in stored, name in peered)
        for name, each in model.applications.items()
        if (units := sum(unit.application == name for unit in model.units.values()))
        and (not names or name in names)
    )
    chosen = {each.name for each in applications}
    relations = tuple(
        each.ends
        for each in sorted(model.relations, key=lambda each: each.key)
        if each.type != "peer" and any(end.application in chosen for end in each.ends)
    )
    return Shape(applications, relations)


def generate(
    shape: Shape, seed: int, rounds: int | None = None, skipped: Collection[str] = ()
) -> list[Step]:
    """One step a round, and by default one pass. `skipped` are kinds of step and of fault."""
    random, steps = Random(seed), list[Step]()
    for number in count():
        batch = list(_without(skipped, _pass(shape, random, first=number == 0)))
        random.shuffle(batch)
        if number == 0:  # These show what is normal for an application with one unit more.
            batch.sort(key=lambda step: not (isinstance(step, ScaleUp) and step.fault is None))
        steps += batch
        if rounds is None or len(steps) >= rounds or not batch:
            break
    return steps[:rounds]


def _without(skipped: Collection[str], steps: Iterator[Step]) -> Iterator[Step]:
    for step in steps:
        if step.kind in skipped or (step.fault and step.fault.kind in skipped):
            continue
        if isinstance(step, Relate) and ScaleUp.kind in skipped:
            step = replace(step, adds_unit=False)
        yield step


def _pass(shape: Shape, random: Random, *, first: bool) -> Iterator[Step]:
    def kill() -> Fault:
        """At its end a hook has done the most, so that is tried first."""
        return _KILL if first else _kill_midway(random)

    for each in shape.applications:
        relations = shape.relations_of(each.name)
        rerun = _REPEAT if first else random.choice((_REPEAT, kill()))
        yield from _unit_steps(each, rerun, random)
        if not each.subordinate:
            faults = [kill(), _kill_midway(random), _shuffle(random)]
            yield from _scaling_steps(
                each, faults + [LATE_DATA] * bool(relations or each.has_peers)
            )
        yield from _relation_steps(each, relations, random)
    for ends in shape.relations:
        names = {end.application for end in ends}
        targets = tuple(each.name for each in shape.applications if each.name in names)
        for fault in (_REPEAT, kill(), _shuffle(random)):
            yield Relate(targets[0], fault, targets, relations=(ends,))


def _unit_steps(application: Application, rerun: Fault, random: Random) -> Iterator[Step]:
    name = application.name
    yield Fire(name, pick=random.randrange(_PICKS))
    yield Reboot(name, pick=random.randrange(_PICKS))
    yield Refresh(name, rerun, (name,))
    if application.units > 1:
        yield MoveLeader(name, rerun, (name,), random.randrange(_PICKS))
        # No charm could be blamed for the loss of its only unit, or of a unit's storage.
        if not (application.subordinate or application.has_storage):
            yield ScaleDown(name, pick=random.randrange(_PICKS))


def _scaling_steps(application: Application, faults: list[Fault]) -> Iterator[Step]:
    name = application.name
    yield ScaleUp(name, leads=True)
    yield ScaleUp(name, _REPEAT, (name,), leads=True)
    yield from (ScaleUp(name, fault, (name,)) for fault in faults)


def _relation_steps(
    application: Application, relations: list[Relation], random: Random
) -> Iterator[Step]:
    name, adds_unit = application.name, not application.subordinate
    for ends in relations:
        yield Relate(name, relations=(ends,), adds_unit=adds_unit)
        yield Relate(name, relations=(ends,)).with_late_data(name)
    if len(relations) > 1:  # An order and its reverse have each pair both ways round.
        order = tuple(random.sample(relations, len(relations)))
        yield Relate(name, relations=order, adds_unit=adds_unit)
        yield Relate(name, relations=order[::-1], adds_unit=adds_unit)


def _kill_midway(random: Random) -> Fault:
    return replace(_KILL, at_call=random.randint(1, _LATEST_CALL))


def _shuffle(random: Random) -> Fault:
    return Fault("shuffle-hooks", seed=random.randrange(_PICKS))
