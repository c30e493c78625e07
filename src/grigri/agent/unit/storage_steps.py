"""Which storage steps are due. No I/O.

Storage is mounted before its attached hook, and stays so until after its detaching hook.
Install waits for all of a unit's storage; no later hook waits for any.
"""

from collections.abc import Collection, Iterator

from grigri.agent.unit.hook import Hook, Mount, Step, Unmount, Wait
from grigri.domain.names import natural_order
from grigri.wire.view import UnitView


def storage_steps(attached: Collection[str], unit: UnitView, *, installed: bool) -> Iterator[Step]:
    """`attached` holds the storage whose attached hook has run, and whose detaching has not."""
    phases = {name: unit.storage[name].phase for name in sorted(unit.storage, key=natural_order)}
    for name, phase in phases.items():
        if phase in ("leaving", "ending"):
            yield Hook("storage-detaching", storage=name) if name in attached else Unmount(name)
    yield from (Mount(name) for name, phase in phases.items() if phase in ("unasked", "ready"))
    awaited = [name for name, phase in phases.items() if phase == "waiting"]
    if awaited and not installed:
        yield Wait(f"waiting for storage {', '.join(awaited)}")
    for name, phase in phases.items():
        if phase == "mounted" and name not in attached:
            yield Hook("storage-attached", storage=name)
