"""The steps of a chaos test.

A step names applications and endpoints, never units, and ends with the scale and the relations that
it began with. So any selection of a run's steps can be replayed, which shrinking relies on.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar

from grigri.domain.faults import Fault
from grigri.domain.relations import End

Relation = tuple[End, ...]

# Only a unit that is new to a relation runs this hook, and by then the others can see it there.
LATE_DATA = Fault("hold-hooks", hook="*-relation-created")


@dataclass(frozen=True)
class Step:
    kind: ClassVar[str]

    application: str
    fault: Fault | None = None  # in force throughout the step
    targets: tuple[str, ...] = ()  # the applications that have the fault
    pick: int = 0  # chooses among units

    @property
    def action(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.action + (f", {_manner(self.fault, self.targets)}" if self.fault else "")

    def simpler(self) -> Iterator["Step"]:
        """The same step with one thing less. A hold stays, as without it the outcome is a race."""
        if self.fault and self.fault != LATE_DATA:
            yield replace(self, fault=None, targets=())

    def with_late_data(self, reader: str) -> "Step | None":
        """The variant in which `reader` is sure to see units join before their data."""
        return None


@dataclass(frozen=True)
class Fire(Step):
    """Runs the hooks that Juju may run at any time, though nothing has changed."""

    kind = "fire"

    @property
    def action(self) -> str:
        return f"run hooks of {self.application} again"


@dataclass(frozen=True)
class Reboot(Step):
    kind = "reboot"

    @property
    def action(self) -> str:
        return f"reboot a machine of {self.application}"


@dataclass(frozen=True)
class Refresh(Step):
    kind = "refresh"

    @property
    def action(self) -> str:
        return f"refresh {self.application} to the same charm"


@dataclass(frozen=True)
class MoveLeader(Step):
    kind = "set-leader"

    @property
    def action(self) -> str:
        return f"give {self.application} another leader"


@dataclass(frozen=True)
class ScaleUp(Step):
    """Adds a unit, and removes it again."""

    kind = "scale-up"

    leads: bool = False  # whether it is the leader by then

    @property
    def action(self) -> str:
        return f"add a unit to {self.application}{', make it leader' * self.leads} and remove it"

    def simpler(self) -> Iterator[Step]:
        yield from super().simpler()
        if self.leads:
            yield replace(self, leads=False)

    def with_late_data(self, reader: str) -> Step:
        return ScaleUp(self.application, LATE_DATA, (self.application,))


@dataclass(frozen=True)
class ScaleDown(Step):
    """Removes the leader, and adds a unit in its place."""

    kind = "scale-down"

    @property
    def action(self) -> str:
        return f"remove the leader of {self.application} and add a unit"

    def with_late_data(self, reader: str) -> Step:
        return ScaleUp(self.application, LATE_DATA, (self.application,))


@dataclass(frozen=True)
class Relate(Step):
    """Removes relations of the application, and makes them again in this order."""

    kind = "relate"

    relations: tuple[Relation, ...] = ()
    adds_unit: bool = False  # while they are gone, so that one unit has never had them

    @property
    def action(self) -> str:
        names = ", then ".join(" ".join(map(str, ends)) for ends in self.relations)
        unit = f", with a new unit of {self.application}" * self.adds_unit
        return f"remove and make again {names}{unit}"

    def simpler(self) -> Iterator[Step]:
        if len(self.relations) > 1:
            for fewer in combinations(self.relations, len(self.relations) - 1):
                yield replace(self, relations=fewer)
        if self.adds_unit:
            yield replace(self, adds_unit=False)
        yield from super().simpler()

    def with_late_data(self, reader: str) -> Step:
        others = {end.application for ends in self.relations for end in ends} - {reader}
        return replace(self, fault=LATE_DATA, targets=tuple(sorted(others)))


STEP_KINDS = tuple(
    each.kind for each in (Fire, Reboot, Refresh, MoveLeader, ScaleUp, ScaleDown, Relate)
)


def _manner(fault: Fault, targets: tuple[str, ...]) -> str:
    names = " and ".join(targets)
    match fault.kind:
        case "repeat-hook":
            return f"while each hook of {names} runs twice"
        case "kill-hook":
            moment = f"tool call {fault.at_call}" if fault.at_call else "its end"
            return f"while each hook of {names} is killed once, at {moment}"
        case "hold-hooks":
            return f"while the relation data of {names} is late"
        case "shuffle-hooks":
            return f"while the hooks of {names} run in another order"
