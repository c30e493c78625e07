"""Whether a model has recovered: pure comparisons of its statuses.

States are compared and messages are not, as those often name a leader or count units. Units are
compared by application, as they are replaced and change roles.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from grigri.domain.status import StatusInfo
from grigri.wire.snapshot import ModelSnapshot, UnitStatus

OUTPUT_BYTES = 2000
_SHORTEST_VALUE = 2


@dataclass(frozen=True)
class Finding:
    kind: Literal["hook-failed", "not-settled", "status-differs", "stale-relation", "check-failed"]
    summary: str
    application: str = ""
    hook: str = ""  # the one that failed
    state: str = ""  # the one that differs
    output: str = ""  # what the check or a fired hook printed, which `why` cannot know

    def is_like(self, other: "Finding") -> bool:
        return (self.kind, self.application) == (other.kind, other.application)


def last_words(output: bytes) -> str:
    return output[-OUTPUT_BYTES:].decode(errors="replace").strip()


def units_of(model: ModelSnapshot, application: str) -> list[UnitStatus]:
    return [unit for unit in model.units.values() if unit.application == application]


def status_difference(before: ModelSnapshot, now: ModelSnapshot) -> Finding | None:
    findings = (_difference_in(name, before, now) for name in before.applications)
    return next(filter(None, findings), None)


def _difference_in(name: str, before: ModelSnapshot, now: ModelSnapshot) -> Finding | None:
    """At another scale, a unit may have any state that one of its application had."""
    units = units_of(now, name)
    old = Counter(unit.workload.state for unit in units_of(before, name))
    new = Counter(unit.workload.state for unit in units)
    surplus = (new - old).keys() if new.total() == old.total() else new.keys() - old.keys()
    for unit in units:
        if unit.workload.state in surplus:
            had = ", ".join(f"{number} {state}" for state, number in sorted(old.items()))
            summary = f"{unit.name} is {_shown(unit.workload)}, and {name} had {had or 'no unit'}"
            return Finding("status-differs", summary, name, state=unit.workload.state)
    status, earlier = now.applications[name].status, before.applications[name].status
    if new.keys() == old.keys() and status.state != earlier.state:
        summary = f"{name} is {_shown(status)}, and was {earlier.state}"
        return Finding("status-differs", summary, name, state=status.state)
    return None


def stale_relation(
    before: ModelSnapshot, now: ModelSnapshot, new_unit: str, given: Collection[str]
) -> Finding | None:
    """A unit that has lost a relation must be like `new_unit`, which has never had it.

    `given` are the names and the values that the other side of that relation supplied.
    """
    new = now.units[new_unit]
    usual = {unit.workload.state for unit in units_of(before, new.application)}  # as of a standby
    misses_it = new.workload.state in {"blocked", "waiting"} - usual
    for old in units_of(now, new.application):
        if old is new or old.workload.state != "active":
            continue
        kept = _named(given, old.workload.message) - _named(given, new.workload.message)
        if kept or misses_it:
            return _stale(old, new)
    return None


def stale_message(
    before: ModelSnapshot, apart: ModelSnapshot, again: ModelSnapshot, new_unit: str
) -> Finding | None:
    """A unit kept a message while a relation was gone, which `new_unit` took up only with it."""
    new = apart.units[new_unit]
    for old in units_of(apart, new.application):
        if old is new or not old.workload.state == new.workload.state == "active":
            continue
        first, last = (each.units[old.name].workload.message for each in (before, again))
        is_kept = first == old.workload.message != new.workload.message
        if is_kept and last == again.units[new_unit].workload.message != new.workload.message:
            return _stale(old, new)
    return None


def _stale(old: UnitStatus, new: UnitStatus) -> Finding:
    summary = (
        f"{old.name} is still {_shown(old.workload)} with the relation gone, while {new.name}, "
        f"which never had it, is {_shown(new.workload)}"
    )
    return Finding("stale-relation", summary, new.application)


def _named(values: Iterable[str], message: str) -> set[str]:
    """Shorter values, like 1, would match counts."""
    return {
        value
        for value in values
        if len(value) >= _SHORTEST_VALUE
        and value in message
        and re.search(rf"(?<![\w-]){re.escape(value)}(?![\w-])", message)
    }


def _shown(status: StatusInfo) -> str:
    return status.state + (f' ("{status.message}")' if status.message else "")
