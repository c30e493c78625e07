"""Storage as agents, `status` and `wait` see it."""

from collections.abc import Iterable, Mapping, Sequence

from grigri.domain.names import natural_order
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.storage import Storage
from grigri.store.tables import columns
from grigri.wire.requests import Document
from grigri.wire.storage import Phase, StorageView


def storage_views(
    model: ModelScope, units: Mapping[str, Unit]
) -> dict[str, dict[str, StorageView]]:
    """For each of the units, by name."""
    views: dict[str, dict[str, StorageView]] = {name: {} for name in units}
    for each in model.find(Storage, unit=list(units)):
        if each.unit and (phase := phase_of(each, units[each.unit])):
            views[each.unit][each.id] = _view(each, phase)
    return views


def doomed_storage(model: ModelScope, machine: str) -> tuple[StorageView, ...]:
    """What the machine is to erase with no unit to do it, innermost first."""
    left = [s for s in model.find(Storage, machine=machine) if not (s.unit or s.is_volume)]
    left.sort(key=lambda each: (each.mount_point, each.id), reverse=True)
    return tuple(_view(each, "ending") for each in left)


def _view(storage: Storage, phase: Phase) -> StorageView:
    return StorageView(
        storage.id,
        phase,
        storage.kind,
        storage.pool.provider,
        storage.size_mib,
        storage.mount_point,
        storage.read_only,
        storage.device,
        storage.location,
    )


def phase_of(storage: Storage, unit: Unit) -> Phase | None:
    """None while its unit's agent has nothing to do with it."""
    if unit.life == "dying" or not storage.wanted:
        if not storage.is_volume and storage.fate != "keep":
            return "ending"
        return None if storage.parked else "leaving"
    if storage.location:
        return "mounted"
    if storage.failed or storage.plug in ("going-in", "going-out"):
        return "waiting"
    return "unasked" if storage.is_volume and storage.plug == "out" else "ready"


def volume_name(model: ModelScope, storage: Storage) -> str:
    """Its name in its cloud. No number is given twice, so this is also its launch token."""
    return f"juju-{model.record.uuid}-{storage.number}"


def storage_status(model: ModelScope) -> Document:
    return describe(model, model.find(Storage))


def describe(model: ModelScope, chosen: Iterable[Storage]) -> Document:
    document: Document = {}
    for storage in sorted(chosen, key=lambda each: natural_order(each.id)):
        shared: Document = {
            "life": "alive" if storage.fate == "keep" else "dying",
            "status": _status(storage),
        }
        units = _units(model, storage)
        instance = {"kind": storage.kind, **shared, "persistent": storage.is_volume}
        document.setdefault("storage", {})[storage.id] = instance | (
            {"attachments": {"units": units}} if units else {}
        )
        section = "volumes" if storage.kind == "block" else "filesystems"
        backing = _backing(model, storage, units) | shared
        document.setdefault(section, {})[_backing_id(storage)] = backing
    return document


def unsettled_storage(
    model: ModelScope, names: Sequence[str], most: int
) -> tuple[list[str], list[str]]:
    """For `wait`: failures, each with its cure, and the first that are pending."""
    if not model.exists(Storage):
        return [], []
    failures, pending = [], []
    column, named = columns(Storage), []
    if names:
        of_application = columns(Unit).name == column.unit, columns(Unit).application.in_(names)
        by_name = column.unit.in_(names) | column.machine.in_(names)
        named.append(by_name | model.exists_for(Unit, *of_application))
    moving = model.find(Storage, *named, at_rest=False, order=[column.id], limit=most)
    for storage in {s.id: s for s in model.find(Storage, *named, failed=True) + moving}.values():
        line = f"storage {storage.id}: {storage.status.message}"
        if storage.status.state == "error":
            cure = (
                "cure that and it is tried again, or remove it or its unit, which can destroy data"
            )
            failures.append(f"{line}; {cure}" if storage.retry_at else line)
        elif storage.status.state not in ("attached", "detached"):
            pending.append(line)
    return failures, pending


def _status(storage: Storage) -> Document:
    status = storage.status
    said = {} if status.state in ("attached", "detached") else {"message": status.message}
    return {"current": status.state, **said, "since": status.since}


def _units(model: ModelScope, storage: Storage) -> Document:
    if not storage.unit or storage.parked:
        return {}
    machine = model.one(Unit, storage.unit).machine
    where = {"location": storage.location} if storage.location else {}
    life = "alive" if storage.wanted else "dying"
    return {storage.unit: {"machine": machine, **where, "life": life}}


def _backing_id(storage: Storage) -> str:
    """As in Juju, the id of what cannot leave its machine starts with the machine's."""
    is_bound = storage.machine and not storage.is_volume
    return f"{storage.machine}/{storage.number}" if is_bound else str(storage.number)


def _backing(model: ModelScope, storage: Storage, units: Document) -> Document:
    backing: Document = {"storage": storage.id, "pool": storage.pool.name, "size": storage.size_mib}
    if storage.is_volume:
        backing["provider-id"] = volume_name(model, storage)
    if storage.kind == "block":
        backing["persistent"] = storage.is_volume
        where = {"device": storage.location.rpartition("/")[2]}
    else:
        where = {"mount-point": storage.location}
    if storage.machine:
        machines = {storage.machine: {**where, "read-only": storage.read_only, "life": "alive"}}
        backing["attachments"] = {"machines": machines, "units": units}
    return backing
