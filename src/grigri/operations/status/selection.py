"""Status selectors: which part of a model's snapshot the words after `status` pick out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from typing import TypeVar

from grigri.domain.errors import Invalid, quoted
from grigri.domain.ports import parse_port_range
from grigri.wire.snapshot import MachineStatus, ModelSnapshot, UnitStatus

_MAX_LENGTH = 256
_T = TypeVar("_T")


def select(snapshot: ModelSnapshot, selectors: Sequence[str]) -> ModelSnapshot:
    """A selector is a name or an address, which may hold `*`; a state; a subnet; a range of
    ports; or the words "exposed" or "not exposed".

    A unit brings its application, machine, storage and family, and a machine all that is on it.
    As in Juju, other applications on a unit's machine are listed too, without their units.
    """
    for selector in selectors:
        if len(selector) > _MAX_LENGTH:
            raise Invalid(f"the selector {quoted(selector)} is past {_MAX_LENGTH} characters")

    asked = _Selectors(selectors)
    machines = {each.id for each in snapshot.machines.values() if asked.has_machine(each)}
    machines |= {each.id for each in snapshot.machines.values() if each.host in machines}
    applications = {*filter(asked.names, snapshot.applications), *_by_exposure(snapshot, selectors)}
    families = {
        unit.principal or unit.name
        for unit in snapshot.units.values()
        if unit.machine in machines or unit.application in applications or asked.has_unit(unit)
    }
    units = {name: u for name, u in snapshot.units.items() if (u.principal or name) in families}
    machines |= {unit.machine for unit in units.values()}
    applications |= {unit.application for unit in units.values()}
    neighbours = {unit.application for unit in snapshot.units.values() if unit.machine in machines}
    machines |= {snapshot.machines[name].host or name for name in machines}
    relations = [
        relation
        for relation in snapshot.relations
        if any(end.application in applications for end in relation.ends)
    ]
    narrowed = _narrowed(snapshot, machines, applications | neighbours, units)
    return replace(narrowed, relations=relations)


class _Selectors:
    """A wildcard stays within one part of a name, and never stands for a state or a port."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = {word.lower() for word in words}
        self._names = [word.split("/") for word in self._words]
        self._addresses = [word for word in self._words if "." in word or ":" in word]
        self._subnets = list(_parsed(words, lambda text: ip_network(text, strict=False)))
        self._ports = list(_parsed([word for word in words if "/" in word], parse_port_range))

    def names(self, name: str) -> bool:
        parts = name.split("/")
        return any(
            len(pattern) == len(parts) and all(map(fnmatchcase, parts, pattern))
            for pattern in self._names
        )

    def has_machine(self, machine: MachineStatus) -> bool:
        ips = list(_parsed(machine.addresses, ip_address))
        return (
            self.names(machine.id)
            or machine.agent.state in self._words
            or any(fnmatchcase(a.lower(), p) for a in machine.addresses for p in self._addresses)
            or any(ip in subnet for subnet in self._subnets for ip in ips)
        )

    def has_unit(self, unit: UnitStatus) -> bool:
        facts = unit.workload.state, unit.agent.state, *map(str, unit.ports)
        leads = (fnmatchcase(unit.application, p[0]) for p in self._names if p[1:] == ["leader"])
        return (
            self.names(unit.name)
            or (unit.leader and any(leads))
            or not self._words.isdisjoint(facts)
            or any(ports.overlaps(asked) for ports in unit.ports for asked in self._ports)
        )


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
