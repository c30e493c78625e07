"""Keeps the two halves of each relation between models in step."""

from grigri.controller.engine import Engine


def mirror(engine: Engine, uuid: str, application: str) -> float | None:
    """A job, due whenever a remote application would be woken if it had units here."""
    del engine, uuid, application
    return None
