"""Requests about the controller's own settings."""

from dataclasses import dataclass
from typing import Any

from grigri.wire.requests import ControllerRequest, Document, Outcome


@dataclass(frozen=True)
class GetControllerConfig(ControllerRequest[Document]):
    """Every setting that takes effect, and the read-only ones."""


@dataclass(frozen=True)
class SetControllerConfig(ControllerRequest[Outcome]):
    values: dict[str, Any]
    reset: tuple[str, ...] = ()
