"""Which controller and model a command means: its flag, else the environment, else the files."""

from __future__ import annotations

import os

from grigri.client.config.files import ClientFiles
from grigri.domain.errors import Conflict, NotFound, quoted


def choose_controller(files: ClientFiles, name: str | None = None) -> str:
    controllers = files.controllers()
    if not controllers:
        raise NotFound(
            "no controllers registered",
            cure="run 'grigri bootstrap local' to make one, or just deploy a charm",
        )
    name = name or controller_from_environment() or files.current_controller()
    if not name:
        raise NotFound(
            "no controller is selected",
            cure=f"run 'grigri switch CONTROLLER' with one of: {', '.join(controllers)}",
        )
    if name not in controllers:
        files.controller(name)
    return name


def choose_model(files: ClientFiles, text: str | None = None) -> tuple[str, str]:
    """The controller and the owner/name that `[controller:][owner/]model` stands for."""
    controller, model = split_model(text or os.environ.get("JUJU_MODEL", ""))
    if not text:
        controller = controller_from_environment()
    controller = choose_controller(files, controller)
    model = model or files.current_model(controller) or ""
    if not model:
        raise NotFound(
            f"no model is selected on controller {quoted(controller)}",
            cure="run 'grigri add-model NAME', or 'grigri switch' to one of 'grigri models'",
        )
    if "/" in model or _is_uuid(model):
        return controller, model
    return controller, f"{files.account(controller).get('user') or 'admin'}/{model}"


def split_model(text: str) -> tuple[str, str]:
    controller, _, model = text.rpartition(":")
    return controller, model


def controller_from_environment() -> str:
    named = os.environ.get("JUJU_CONTROLLER", "")
    implied, _ = split_model(os.environ.get("JUJU_MODEL", ""))
    if named and implied and named != implied:
        raise Conflict(
            f"controller name from JUJU_MODEL ({implied}) conflicts with "
            f"value in JUJU_CONTROLLER ({named})",
            cure="unset one of them",
        )
    return named or implied


def _is_uuid(text: str) -> bool:
    return [len(part) for part in text.split("-")] == [8, 4, 4, 4, 12] and not text.strip(
        "0123456789abcdef-"
    )
