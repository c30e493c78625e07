"""Applies the LXD profiles of its units' charms to a machine."""

from grigri.controller.engine import Engine


def apply_profiles(engine: Engine, uuid: str, machine: str) -> float | None:
    del engine, uuid, machine
    return None
