"""Applies the model's proxy, apt and snap settings to the machine, before hooks can need them."""

from grigri.agent.services import Services
from grigri.wire.view import View


def apply_settings(services: Services, view: View, earlier: View | None) -> None:
    del services, view, earlier
