"""Requests about the controller's own settings."""

from typing import Any

from grigri.domain.frozen import frozen
from grigri.wire.requests import ControllerRequest, Outcome


@frozen
class GetControllerConfig(ControllerRequest[dict[str, Any]]):
    """Every setting that takes effect, and the read-only ones."""


@frozen
class SetControllerConfig(ControllerRequest[Outcome]):
    values: dict[str, Any]
    reset: tuple[str, ...] = ()
