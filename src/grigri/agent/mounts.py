"""Making a unit's storage ready on the machine, and taking it away."""

from grigri.agent.disks import Disk
from grigri.agent.hook import Mount, Unmount
from grigri.agent.services import Services
from grigri.domain.errors import GrigriError, failing_to
from grigri.wire.hooks import Committed
from grigri.wire.storage import ReportStorage, StorageView
from grigri.wire.view import UnitView


def change_mount(services: Services, unit: UnitView, step: Mount | Unmount) -> Committed:
    storage = unit.storage[step.storage]
    change = _mount if isinstance(step, Mount) else _unmount
    return Committed(services.link.call(change(_disk(services, storage), unit.name, storage)))


def restore_mounts(services: Services, unit: UnitView) -> None:
    """At the unit's start: mount again what a reboot has unmounted."""
    for storage in unit.storage.values():
        if storage.phase == "mounted":
            with failing_to(f"restore storage {storage.id}"):
                location = _disk(services, storage).mount()
            if location != storage.location:
                services.link.call(ReportStorage(unit.name, storage.id, "mounted", location))


def _disk(services: Services, storage: StorageView) -> Disk:
    return Disk(services.layout.agents.parents[3], storage)


def _mount(disk: Disk, unit: str, storage: StorageView) -> ReportStorage:
    if storage.phase == "unasked":
        return ReportStorage(unit, storage.id, "wanted")
    try:
        return ReportStorage(unit, storage.id, "mounted", disk.mount())
    except (GrigriError, OSError) as error:
        return ReportStorage(unit, storage.id, "failed", str(error))


def _unmount(disk: Disk, unit: str, storage: StorageView) -> ReportStorage:
    with failing_to(f"take away storage {storage.id}"):
        disk.unmount()
        if storage.phase == "leaving":
            return ReportStorage(unit, storage.id, "unmounted")
        disk.erase()
        return ReportStorage(unit, storage.id, "erased")
