"""Status selectors: which part of a model the words after `status` pick out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from typing import TypeVar

from grigri.domain.errors import Invalid, quoted
from grigri.domain.ports import parse_port_range
from grigri.operations.derived_status import agent_status, workload_status
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine

_MAX_LENGTH = 256
_T = TypeVar("_T")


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
    """A selector is a name, a state or an address, which may hold `*`; a subnet; a range of
    ports; or the words "exposed" or "not exposed".

    A unit brings its application, its machine and its family, and a machine all that is on it.
    """
    if not selectors:
        return Selection(set(machines), {a.name for a in applications}, {u.name for u in units})
    for selector in selectors:
        if len(selector) > _MAX_LENGTH:
            raise Invalid(f"the selector {quoted(selector)} is past {_MAX_LENGTH} characters")

    def matches(*words: str) -> bool:
        return any(fnmatchcase(word, selector) for word in words if word for selector in selectors)

    subnets = list(_parsed(selectors, lambda text: ip_network(text, strict=False)))
    ranges = list(_parsed([each for each in selectors if "/" in each], parse_port_range))
    by_exposure = _by_exposure(selectors, applications)
    named = {
        machine.id
        for machine in machines.values()
        if matches(machine.id, machine.status.state, *machine.addresses)
        or any(ip in subnet for subnet in subnets for ip in _parsed(machine.addresses, ip_address))
    }
    named |= {m.id for m in machines.values() if m.parent in named}
    leaders = {each.leader: f"{each.name}/leader" for each in applications}

    def wanted(unit: Unit) -> bool:
        machine = machines[unit.machine]
        states = workload_status(unit, machine).state, agent_status(unit, machine).state
        names = unit.name, unit.application, leaders.get(unit.name, "")
        return (
            machine.id in named
            or unit.application in by_exposure
            or matches(*names, *states, *(str(each.ports) for each in unit.ports))
            or any(each.ports.overlaps(asked) for each in unit.ports for asked in ranges)
        )

    families = {unit.principal or unit.name for unit in units if wanted(unit)}
    picked = [unit for unit in units if (unit.principal or unit.name) in families]
    shown = named | {unit.machine for unit in picked}
    return Selection(
        machines=shown | {machines[name].parent or name for name in shown},
        applications={a.name for a in applications if matches(a.name)}
        | by_exposure
        | {unit.application for unit in picked},
        units={unit.name for unit in picked},
    )


def _by_exposure(selectors: Sequence[str], applications: Sequence[Application]) -> set[str]:
    for words, exposed in ((["exposed"], True), (["not", "exposed"], False)):
        if list(selectors[: len(words)]) == words:
            return {each.name for each in applications if bool(each.exposed) == exposed}
    return set()


def _parsed(texts: Sequence[str], parse: Callable[[str], _T]) -> Iterator[_T]:
    """Those of the texts that are of the kind."""
    for text in texts:
        with suppress(ValueError, Invalid):
            yield parse(text)
