"""Status selectors: which part of a model the words after `status` pick out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from grigri.domain.errors import Invalid, quoted
from grigri.operations.shown import agent_status, workload_status
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine

_MAX_LENGTH = 256


@dataclass(frozen=True)
class Selection:
    machines: set[str]
    applications: set[str]
    units: set[str]


def select(
    selectors: Sequence[str],
    machines: Mapping[str, Machine],
    applications: Sequence[Application],
    units: Sequence[Unit],
) -> Selection:
    """A selector is a name, a state, an address or a port, and may hold `*`.

    A unit brings its application, its machine and its family, and a machine all that is on it.
    """
    if not selectors:
        return Selection(set(machines), {a.name for a in applications}, {u.name for u in units})
    for selector in selectors:
        if len(selector) > _MAX_LENGTH:
            raise Invalid(f"the selector {quoted(selector)} is past {_MAX_LENGTH} characters")

    def matches(*words: str) -> bool:
        return any(fnmatchcase(word, selector) for word in words if word for selector in selectors)

    named = {m.id for m in machines.values() if matches(m.id, m.status.state, *m.addresses)}
    named |= {m.id for m in machines.values() if m.parent in named}
    leaders = {each.leader: f"{each.name}/leader" for each in applications}

    def wanted(unit: Unit) -> bool:
        machine = machines[unit.machine]
        states = workload_status(unit, machine).state, agent_status(unit, machine).state
        names = unit.name, unit.application, leaders.get(unit.name, "")
        return machine.id in named or matches(*names, *states, *(str(p.ports) for p in unit.ports))

    families = {unit.principal or unit.name for unit in units if wanted(unit)}
    picked = [unit for unit in units if (unit.principal or unit.name) in families]
    shown = named | {unit.machine for unit in picked}
    return Selection(
        machines=shown | {machines[name].parent or name for name in shown},
        applications={a.name for a in applications if matches(a.name)}
        | {unit.application for unit in picked},
        units={unit.name for unit in picked},
    )
