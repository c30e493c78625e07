"""Requests about applications, their units and their relations."""

from dataclasses import dataclass, field
from typing import Any

from grigri.domain.bases import Base, Runtime
from grigri.wire.requests import Document, ModelRequest, Outcome


@dataclass(frozen=True)
class ChooseRuntime(ModelRequest[Runtime]):
    """What a charm with these bases would run on, so that its source can be built for that."""

    supported: tuple[Base, ...] = ()
    base: str | None = None
    to: tuple[str, ...] = ()
    force: bool = False


@dataclass(frozen=True)
class Deploy(ModelRequest[Outcome]):
    charm: str  # the digest that its upload returned
    name: str | None = None
    num_units: int | None = None  # default 1
    to: tuple[str, ...] = ()
    config: dict[str, Any] = field(default_factory=dict)  # typed, or text to be read as the type
    constraints: str = ""
    base: str | None = None
    force: bool = False  # allow a base that the charm does not list


@dataclass(frozen=True)
class AddUnits(ModelRequest[Outcome]):
    application: str
    num_units: int = 1
    to: tuple[str, ...] = ()


@dataclass(frozen=True)
class RemoveUnits(ModelRequest[Outcome]):
    units: tuple[str, ...]
    force: bool = False  # skip hooks that fail, or that have not ended within a minute
    no_wait: bool = False  # with force: skip them all


@dataclass(frozen=True)
class RemoveApplications(ModelRequest[Outcome]):
    applications: tuple[str, ...]
    force: bool = False
    no_wait: bool = False


@dataclass(frozen=True)
class Resolve(ModelRequest[Outcome]):
    units: tuple[str, ...] = ()
    all: bool = False
    retry: bool = True


@dataclass(frozen=True)
class GetConfig(ModelRequest[Document]):
    """Juju's `config APP` document."""

    application: str


@dataclass(frozen=True)
class SetConfig(ModelRequest[Outcome]):
    application: str
    values: dict[str, Any] = field(default_factory=dict)  # typed, or text to be read as the type
    reset: tuple[str, ...] = ()


@dataclass(frozen=True)
class Integrate(ModelRequest[Outcome]):
    first: str  # "application" or "application:endpoint"
    second: str


@dataclass(frozen=True)
class RemoveRelation(ModelRequest[Outcome]):
    endpoints: tuple[str, ...]  # two of them, or one relation id
    force: bool = False
