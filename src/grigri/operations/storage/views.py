"""Storage as agents, `status` and `wait` see it."""

from collections.abc import Mapping, Sequence

from grigri.domain.names import natural_order
from grigri.operations.machines.stopped import is_off
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.operations.storage.pools import provider_of
from grigri.store.filters import Condition
from grigri.store.records.applications import Unit
from grigri.store.records.models import Model
from grigri.store.records.storage import RetiredVolume, Storage
from grigri.store.tables import columns
from grigri.wire.storage import Attachment, Phase, StorageInfo, StorageView


def storage_views(
    model: ModelScope, units: Mapping[str, Unit], changed: Mapping[str, Sequence[str]]
) -> dict[str, dict[str, StorageView]]:
    """For each of the units, by name. A unit that is in `changed` gets only those ids."""
    views: dict[str, dict[str, StorageView]] = {name: {} for name in units}
    whole = [name for name in units if name not in changed]
    found = model.find(Storage, unit=whole) if whole else []
    if ids := {each for of_unit in changed.values() for each in of_unit}:
        found += model.find(Storage, id=ids)
    for each in found:
        if each.unit and each.unit in units and (phase := phase_of(each, units[each.unit])):
            views[each.unit][each.id] = _view(each, phase)
    return views


def doomed_storage(model: ModelScope, machine: str) -> tuple[StorageView, ...]:
    """What the machine is to erase with no unit to do it, innermost first."""
    left = [s for s in model.find(Storage, machine=machine, unit=None) if not s.is_volume]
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


def known_volumes(scope: ControllerScope) -> set[str]:
    """The names of all that the controller has a record of, in any model."""
    known = set(scope.pluck(RetiredVolume, lambda r: r.name))
    for model in map(scope.model, scope.pluck(Model, lambda m: m.uuid)):
        known |= {volume_name(model, storage) for storage in model.find(Storage)}
    return known


def describe_storage(model: ModelScope, chosen: Sequence[Storage] = ()) -> list[StorageInfo]:
    """All of the model's, unless some is chosen."""
    ordered = sorted(chosen or model.find(Storage), key=lambda each: natural_order(each.id))
    machines = dict(model.pluck(Unit, lambda u: (u.name, u.machine))) if ordered else {}
    return [_info(model, storage, machines) for storage in ordered]


def _info(model: ModelScope, storage: Storage, machines: Mapping[str, str]) -> StorageInfo:
    attachment = None
    if storage.unit and not storage.parked:
        machine = machines[storage.unit]
        attachment = Attachment(storage.unit, machine, "alive" if storage.wanted else "dying")
    return StorageInfo(
        id=storage.id,
        kind=storage.kind,
        life="alive" if storage.fate == "keep" else "dying",
        status=storage.status,
        pool=storage.pool.name,
        size_mib=storage.size_mib,
        persistent=storage.is_volume,
        provider_id=volume_name(model, storage) if storage.is_volume else "",
        attachment=attachment,
        machine=storage.machine,
        location=storage.location,
        read_only=storage.read_only,
        on_device=provider_of(model, storage.pool).makes_devices,
        device=storage.device,
    )


def waits_for_start(model: ModelScope) -> Condition:
    """That a storage is of a stopped machine, whose agent sees to it when it starts."""
    storage, unit = columns(Storage), columns(Unit)
    of_unit = model.exists_for(Unit, unit.name == storage.unit, is_off(model, unit.machine))
    return of_unit | is_off(model, storage.machine)


def unsettled_storage(
    model: ModelScope, names: Sequence[str], most: int
) -> tuple[list[str], list[str]]:
    """For `wait`: failures, each with its cure, and the first that are pending."""
    if not model.exists(Storage):
        return [], []
    failures, pending = [], []
    column, named = columns(Storage), [~waits_for_start(model)]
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
