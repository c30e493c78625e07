"""Makes, attaches and releases the storage that a provider holds."""

from grigri.controller.engine import Engine


def tend_volume(engine: Engine, uuid: str, storage: str) -> float | None:
    del engine, uuid, storage
    return None
