"""Requests about machines."""

from dataclasses import dataclass
from typing import Literal

from grigri.domain.constraints import Constraints
from grigri.wire.requests import ModelRequest, Outcome


@dataclass(frozen=True)
class AddMachines(ModelRequest[Outcome]):
    placement: str | None = None
    count: int = 1
    base: str | None = None
    constraints: str = ""


@dataclass(frozen=True)
class RemoveMachines(ModelRequest[Outcome]):
    machines: tuple[str, ...]
    force: bool = False  # take its units and containers with it, without their hooks


@dataclass(frozen=True)
class RetryProvisioning(ModelRequest[Outcome]):
    machines: tuple[str, ...] = ()
    all: bool = False


@dataclass(frozen=True)
class Finding:
    """An instance and a machine that do not agree."""

    kind: Literal["orphan", "duplicate", "unknown", "missing"]
    instance: str
    machine: str
    detail: str
    fixed: bool = False


@dataclass(frozen=True)
class AuditReport:
    machines: int
    instances: int
    findings: list[Finding]


@dataclass(frozen=True)
class Audit(ModelRequest[AuditReport]):
    fix: bool = False


@dataclass(frozen=True)
class GetConstraints(ModelRequest[Constraints]):
    application: str | None = None  # None: the model's


@dataclass(frozen=True)
class SetConstraints(ModelRequest[Outcome]):
    constraints: str
    application: str | None = None
