"""Scopes: the identifiers of each kind of entity, with their types and their values in a model."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

from grigri.wire.changes import ModelChanges
from grigri.wire.snapshot import UnitStatus


class Type(NamedTuple):
    description: str
    kind: str = ""  # of an entity
    member_kind: str = ""  # of a collection


BOOLEAN, NUMBER, TEXT = Type("true or false"), Type("a number"), Type("text")
LIST, MAP = Type("a list"), Type("a map")
SETTING = Type("a setting")  # which may turn out to be any of those


def one(kind: str) -> Type:
    return Type(f"{'an' if kind == 'application' else 'a'} {kind}", kind=kind)


def many(kind: str) -> Type:
    return Type(f"{kind}s", member_kind=kind)


@dataclass(frozen=True)
class Entity:
    """A model, or an application, a unit or a machine of it."""

    kind: str
    name: str
    record: Any = field(compare=False)  # its part of the snapshot
    model: "Model" = field(compare=False)
    is_removed: bool = False  # since the snapshot

    def value(self, identifier: str) -> Any:
        """A collection is a tuple of entities."""
        found = SCOPES[self.kind][identifier]
        if self.is_removed and identifier == "life":
            return "dead"
        return () if self.is_removed and found.type.member_kind else found.read(self)


class Model:
    """The entities of a model at one moment."""

    def __init__(self, changes: ModelChanges) -> None:
        snapshot = changes.snapshot
        self.config = changes.model_config
        self._records: dict[str, dict[str, Any]] = {
            "model": {snapshot.model.name: snapshot.model},
            "application": snapshot.applications,
            "unit": snapshot.units,
            "machine": snapshot.machines,
        }
        self.units_of: defaultdict[str, list[UnitStatus]] = defaultdict(list)
        for unit in snapshot.units.values():
            self.units_of[unit.application].append(unit)

    def find(self, kind: str, name: str) -> Entity | None:
        record = self._records[kind].get(name)
        return record and Entity(kind, name, record, self)

    def named(self, kind: str, names: Iterable[str]) -> tuple[Entity, ...]:
        records = self._records[kind]
        return tuple(Entity(kind, name, records[name], self) for name in dict.fromkeys(names))

    def all(self, kind: str) -> tuple[Entity, ...]:
        return self.named(kind, self._records[kind])


class Identifier(NamedTuple):
    type: Type
    read: Callable[[Entity], Any]


def _stored(path: str, type: Type = TEXT) -> Identifier:
    return Identifier(type, attrgetter(f"record.{path}"))


def _all(kind: str) -> Identifier:
    return Identifier(many(kind), lambda entity: entity.model.all(kind))


def _of_units(kind: str, attribute: str) -> Identifier:
    def read(application: Entity) -> tuple[Entity, ...]:
        units = application.model.units_of[application.name]
        return application.model.named(kind, map(attrgetter(attribute), units))

    return Identifier(many(kind), read)


def _base_of_unit(unit: Entity) -> str:
    (application,) = unit.model.named("application", [unit.record.application])
    return str(application.record.base)


SCOPES = {
    "application": {
        "name": _stored("name"),
        "life": _stored("life"),
        "status": _stored("status.state"),
        "charm-url": _stored("charm.url"),
        "workload-version": _stored("workload_version"),
        "exposed": Identifier(BOOLEAN, lambda each: bool(each.record.exposed)),
        "subordinate": _stored("subordinate", BOOLEAN),
        "min-units": Identifier(NUMBER, lambda _: 0),  # No command of Juju's sets it.
        "units": _of_units("unit", "name"),
        "machines": _of_units("machine", "machine"),
    },
    "machine": {
        "id": _stored("id"),
        "life": _stored("life"),
        "status": _stored("agent.state"),
        "agent-status": _stored("agent.state"),
        "instance-status": _stored("instance.state"),
        "base": Identifier(TEXT, lambda each: str(each.record.base or "")),
        "container-type": _stored("container_type"),
        "supported-containers": _stored("supported_containers", LIST),
        "config": Identifier(MAP, lambda _: {}),  # Juju has the identifier, and never fills it.
    },
    "model": {
        "name": _stored("name"),
        "life": _stored("life"),
        "status": _stored("status.state"),
        "is-controller": _stored("is_controller", BOOLEAN),
        "config": Identifier(MAP, attrgetter("model.config")),
        "applications": _all("application"),
        "units": _all("unit"),
        "machines": _all("machine"),
    },
    "unit": {
        "name": _stored("name"),
        "life": _stored("life"),
        "workload-status": _stored("workload.state"),
        "workload-message": _stored("workload.message"),
        "agent-status": _stored("agent.state"),
        "application": _stored("application"),
        "base": Identifier(TEXT, _base_of_unit),
        "charm-url": _stored("charm"),
        "public-address": _stored("public_address"),
        "private-address": _stored("private_address"),
        "machine-id": _stored("machine"),
        "principal": _stored("principal"),
        "subordinate": Identifier(BOOLEAN, lambda each: bool(each.record.principal)),
        "machines": Identifier(
            many("machine"), lambda each: each.model.named("machine", [each.record.machine])
        ),
    },
}
