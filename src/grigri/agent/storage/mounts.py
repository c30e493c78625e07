"""The storage worker: attaches a unit's storage on the machine, and detaches it.

Content is erased only when the controller says that a user asked for that. Storage whose unit was
removed by force is unmounted. Storage that the controller has forgotten in a restore stays mounted,
as its workload is still running, until other storage needs its location.
"""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from grigri.agent.services import Services
from grigri.agent.storage.boot import enable_boot_service
from grigri.agent.storage.disks import Disk
from grigri.agent.storage.receipts import (
    Receipt,
    read_receipt,
    read_receipts,
    receipt_file,
    write_receipt,
)
from grigri.agent.unit.hook import Mount, Unmount
from grigri.domain.errors import GrigriError, failing_to
from grigri.domain.storage import MACHINE_PROVIDERS, content_path
from grigri.retry import delays
from grigri.wire.hooks import Committed
from grigri.wire.storage import ReportStorage, StorageView
from grigri.wire.view import UnitView, View

# One unit may mount where another's storage is being cleared.
_mounting = threading.RLock()


def change_mount(services: Services, unit: UnitView, step: Mount | Unmount) -> Committed:
    change = _attach if isinstance(step, Mount) else _detach
    storage = unit.storage[step.storage]
    with _nested_set_aside(services, unit, storage):
        report = change(services, unit.name, storage)
    return Committed(services.api.call(report))


def restore_mounts(services: Services, unit: UnitView) -> None:
    """At the unit's start or a restore, mount what is missing. No hook runs while any is."""
    failures = []
    for storage in _outermost_first(unit):
        report = _attach(services, unit.name, storage)
        if storage.phase == "mounted":  # Broken storage must still be able to leave.
            services.api.call(report)
            if report.event == "failed":
                failures.append(f"cannot restore storage {storage.id}: {report.detail}")
    if failures:
        raise GrigriError(failures[0])


def clean_up_storage(services: Services) -> None:
    """Tend the storage that no unit has."""
    waits = delays(5, 300)
    while True:
        view = services.view
        clear_abandoned_storage(services)
        left = [each for each in view.machine.doomed_storage if not _erase_dying(services, each)]
        waits = waits if left else delays(5, 300)
        services.wait(partial(_has_changed, services, view), next(waits) if left else None)


def clear_abandoned_storage(services: Services) -> None:
    """What cannot be unmounted now is tried at the next call."""
    with _mounting:
        view = services.view
        known = {name for unit in view.units.values() for name in unit.storage}
        for receipt in reversed(read_receipts(services.layout)):
            try:
                if receipt.storage.id not in known:
                    if receipt.restored in (None, view.restored):
                        _unmount(services, receipt)
                elif receipt.restored is not None:
                    write_receipt(services.layout, replace(receipt, restored=view.restored))
            except (GrigriError, OSError) as error:
                services.log("WARNING", f"cannot unmount storage {receipt.storage.id}: {error}")


def _has_changed(services: Services, seen: View) -> bool:
    now = services.view
    return now.restored != seen.restored or now.machine != seen.machine


def _erase_dying(services: Services, storage: StorageView) -> bool:
    try:
        try:
            report = _detach(services, "", storage)
        except (GrigriError, OSError) as error:
            report = ReportStorage("", storage.id, "failed", str(error))
        services.api.call(report)
    except GrigriError as error:
        services.log("WARNING", f"cannot report on storage {storage.id}: {error}")
        return False
    return report.event == "erased"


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
    nested = [disk for disk in nested if disk.identity()]  # One that is missing has no bind.
    with _mounting:
        try:
            for disk in reversed(nested):
                disk.unbind()
            yield
        finally:
            for disk in nested:
                disk.bind()


def _attach(services: Services, unit: str, storage: StorageView) -> ReportStorage:
    if storage.phase == "unasked":
        return ReportStorage(unit, storage.id, "wanted")
    try:
        with _mounting:
            return ReportStorage(unit, storage.id, "mounted", _mount(services, unit, storage))
    except (GrigriError, OSError) as error:
        return ReportStorage(unit, storage.id, "failed", str(error))


def _mount(services: Services, unit: str, storage: StorageView) -> str:
    disk, layout = _disk(services, storage), services.layout
    clear_abandoned_storage(services)
    _unmount_overlapping(services, storage)
    enable_boot_service(layout)
    earlier = read_receipt(receipt_file(layout, storage.id))
    if earlier and earlier.restored is None:  # That agent mounted it after services had started.
        try:
            disk.copy_out_hidden_files()
        except GrigriError as error:
            services.log("WARNING", f"cannot look beneath {storage.mount_point}: {error}")
    try:
        storage = replace(storage, location=disk.mount())
    finally:
        lasting = replace(storage, phase="mounted")
        write_receipt(layout, Receipt(unit, lasting, disk.identity(), services.view.restored))
    services.log("INFO", f"storage {storage.id} of {unit} is at {storage.location}")
    if disk.displaced:
        services.log("WARNING", f"the files that lay beneath {storage.id} are in {disk.displaced}")
    return storage.location


def _unmount_overlapping(services: Services, storage: StorageView) -> None:
    """Unmount what the controller has forgotten, where it would overlap this storage."""
    is_in_place = storage.location and receipt_file(services.layout, storage.id).exists()
    if is_in_place or not storage.mount_point:
        return
    known = {name for unit in services.view.units.values() for name in unit.storage}
    for receipt in reversed(read_receipts(services.layout)):
        other = receipt.storage
        outer, inner = sorted((f"{other.mount_point}/", f"{storage.mount_point}/"))
        if other.mount_point and inner.startswith(outer) and other.id not in known:
            _unmount(services, receipt)


def _unmount(services: Services, receipt: Receipt) -> None:
    _disk(services, receipt.storage).unmount(receipt.identity)
    receipt_file(services.layout, receipt.storage.id).unlink()
    _note_kept(services, receipt.storage)


def _detach(services: Services, unit: str, storage: StorageView) -> ReportStorage:
    disk, ending = _disk(services, storage), storage.phase == "ending"
    with _mounting, failing_to(f"take away storage {storage.id}"):
        disk.unmount()
        receipt_file(services.layout, storage.id).unlink(missing_ok=True)
        if ending:
            disk.erase()
        else:
            _note_kept(services, storage)
    return ReportStorage(unit, storage.id, "erased" if ending else "unmounted")


def _note_kept(services: Services, storage: StorageView) -> None:
    if storage.provider in MACHINE_PROVIDERS:
        where = content_path(storage.id, storage.provider)
        services.log("INFO", f"storage {storage.id} is unmounted; its content stays in {where}")


def _disk(services: Services, storage: StorageView) -> Disk:
    return Disk(services.layout.root, storage)
