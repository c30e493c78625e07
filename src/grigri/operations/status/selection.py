"""Status selectors: which part of a model's snapshot the words after `status` pick out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from typing import TypeVar

from grigri.domain.errors import Invalid, quoted
from grigri.domain.ports import parse_port_range
from grigri.wire.snapshot import ModelSnapshot, UnitStatus

_MAX_LENGTH = 256
_T = TypeVar("_T")


def select(snapshot: ModelSnapshot, selectors: Sequence[str]) -> ModelSnapshot:
    """A selector is a name, a state or an address, which may hold `*`; a subnet; a range of
    ports; or the words "exposed" or "not exposed".

    A unit brings its application, machine, storage and family, and a machine all that is on it.
    """
    for selector in selectors:
        if len(selector) > _MAX_LENGTH:
            raise Invalid(f"the selector {quoted(selector)} is past {_MAX_LENGTH} characters")

    def matches(*words: str) -> bool:
        return any(fnmatchcase(word, selector) for word in words if word for selector in selectors)

    subnets = list(_parsed(selectors, lambda text: ip_network(text, strict=False)))
    ranges = list(_parsed([each for each in selectors if "/" in each], parse_port_range))
    by_exposure = _by_exposure(snapshot, selectors)
    machines = {
        machine.id
        for machine in snapshot.machines.values()
        if matches(machine.id, machine.agent.state, *machine.addresses)
        or any(ip in subnet for subnet in subnets for ip in _parsed(machine.addresses, ip_address))
    }
    machines |= {each.id for each in snapshot.machines.values() if each.host in machines}

    def wanted(unit: UnitStatus) -> bool:
        names = unit.name, unit.application, f"{unit.application}/leader" if unit.leader else ""
        return (
            unit.machine in machines
            or unit.application in by_exposure
            or matches(*names, unit.workload.state, unit.agent.state, *map(str, unit.ports))
            or any(ports.overlaps(asked) for ports in unit.ports for asked in ranges)
        )

    families = {unit.principal or unit.name for unit in snapshot.units.values() if wanted(unit)}
    units = {name: u for name, u in snapshot.units.items() if (u.principal or name) in families}
    machines |= {unit.machine for unit in units.values()}
    machines |= {snapshot.machines[name].host or name for name in machines}
    applications = {*filter(matches, snapshot.applications), *by_exposure}
    applications |= {unit.application for unit in units.values()}
    return _narrowed(snapshot, machines, applications, units)


def _narrowed(
    whole: ModelSnapshot, machines: set[str], applications: set[str], units: dict[str, UnitStatus]
) -> ModelSnapshot:
    return replace(
        whole,
        machines={
            name: replace(each, containers=tuple(c for c in each.containers if c in machines))
            for name, each in whole.machines.items()
            if name in machines
        },
        applications={
            name: replace(each, units=tuple(unit for unit in each.units if unit in units))
            for name, each in whole.applications.items()
            if name in applications
        },
        units=units,
        relations=[
            relation
            for relation in whole.relations
            if any(end.application in applications for end in relation.ends)
        ],
        storage=[
            each for each in whole.storage if each.attachment and each.attachment.unit in units
        ],
    )


def _by_exposure(snapshot: ModelSnapshot, selectors: Sequence[str]) -> set[str]:
    for words, exposed in ((["exposed"], True), (["not", "exposed"], False)):
        if list(selectors[: len(words)]) == words:
            return {a.name for a in snapshot.applications.values() if bool(a.exposed) == exposed}
    return set()


def _parsed(texts: Sequence[str], parse: Callable[[str], _T]) -> Iterator[_T]:
    """Those of the texts that are of the kind."""
    for text in texts:
        with suppress(ValueError, Invalid):
            yield parse(text)
