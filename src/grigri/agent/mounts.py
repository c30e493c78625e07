"""Making a unit's storage ready on the machine, and taking it away.

A unit that is removed by force takes no steps. So each storage has a receipt on the machine for as
long as it has anything there, and what a receipt shows to belong to no unit is cleared.
"""

import contextlib
import json
import threading
from collections.abc import Iterator
from pathlib import Path

from grigri.agent.disks import Disk, Identity
from grigri.agent.hook import Mount, Unmount
from grigri.agent.services import Services
from grigri.domain.errors import GrigriError, failing_to
from grigri.domain.frozen import frozen
from grigri.domain.storage import MACHINE_PROVIDERS
from grigri.durable import write_durably
from grigri.wire.codec import decode, encode
from grigri.wire.hooks import Committed
from grigri.wire.storage import ReportStorage, StorageView
from grigri.wire.view import UnitView

# One unit may mount where another's storage is being cleared.
_mounting = threading.RLock()


@frozen
class _Receipt:
    unit: str
    storage: StorageView
    identity: Identity | None


def change_mount(services: Services, unit: UnitView, step: Mount | Unmount) -> Committed:
    change = _make_ready if isinstance(step, Mount) else _take_away
    storage = unit.storage[step.storage]
    with _nested_set_aside(services, unit, storage):
        report = change(services, unit.name, storage)
    return Committed(services.link.call(report))


def restore_mounts(services: Services, unit: UnitView) -> None:
    """At the unit's start: mount what the boot has not, such as a block storage's device."""
    for storage in _outermost_first(unit):
        try:
            with failing_to(f"restore storage {storage.id}"):
                _mount(services, unit.name, storage)
        except (GrigriError, OSError) as error:
            if storage.phase == "mounted":
                raise
            services.log("WARNING", str(error))  # Broken storage must still be able to leave.


def clear_abandoned_storage(services: Services) -> None:
    """A volume keeps its content. What cannot be cleared now is tried at the next call."""
    with _mounting:
        for path in sorted(_receipts(services).glob("*.json")):
            try:
                receipt = decode(_Receipt, json.loads(path.read_bytes()))
                if receipt.unit not in services.view.units:
                    disk = _disk(services, receipt.storage)
                    disk.unmount(receipt.identity)
                    if receipt.storage.provider in MACHINE_PROVIDERS:
                        disk.erase()
                    path.unlink()
            except (GrigriError, OSError, ValueError) as error:
                services.log("WARNING", f"cannot clear storage {path.stem}: {error}")


def _outermost_first(unit: UnitView) -> list[StorageView]:
    """The storage that has been put in place."""
    placed = (storage for storage in unit.storage.values() if storage.location)
    return sorted(placed, key=lambda storage: Path(storage.mount_point).parts)


@contextlib.contextmanager
def _nested_set_aside(services: Services, unit: UnitView, outer: StorageView) -> Iterator[None]:
    """Mounting storage would hide any that lies inside it, and unmounting would take that along."""
    nested = [
        _disk(services, storage)
        for storage in _outermost_first(unit)
        if outer.mount_point and Path(outer.mount_point) in Path(storage.mount_point).parents
    ]
    with _mounting:
        try:
            for disk in reversed(nested):
                disk.unbind()
            yield
        finally:
            for disk in nested:
                disk.bind()


def _make_ready(services: Services, unit: str, storage: StorageView) -> ReportStorage:
    if storage.phase == "unasked":
        return ReportStorage(unit, storage.id, "wanted")
    try:
        return ReportStorage(unit, storage.id, "mounted", _mount(services, unit, storage))
    except (GrigriError, OSError) as error:
        return ReportStorage(unit, storage.id, "failed", str(error))


def _mount(services: Services, unit: str, storage: StorageView) -> str:
    disk = _disk(services, storage)
    with _mounting:
        clear_abandoned_storage(services)
        try:
            return disk.mount()
        finally:
            receipt = _Receipt(unit, storage, disk.identity())
            write_durably(_receipt(services, storage), encode(receipt))


def _take_away(services: Services, unit: str, storage: StorageView) -> ReportStorage:
    disk, ending = _disk(services, storage), storage.phase == "ending"
    with _mounting, failing_to(f"take away storage {storage.id}"):
        disk.unmount()
        if ending:
            disk.erase()
        if ending or storage.provider not in MACHINE_PROVIDERS:
            _receipt(services, storage).unlink(missing_ok=True)
    return ReportStorage(unit, storage.id, "erased" if ending else "unmounted")


def _disk(services: Services, storage: StorageView) -> Disk:
    return Disk(services.layout.agents.parents[3], storage)


def _receipts(services: Services) -> Path:
    return services.layout.home / "storage"


def _receipt(services: Services, storage: StorageView) -> Path:
    return _receipts(services) / f"{storage.id.replace('/', '-')}.json"
