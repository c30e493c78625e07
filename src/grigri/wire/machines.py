"""Requests about machines."""

from dataclasses import dataclass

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
