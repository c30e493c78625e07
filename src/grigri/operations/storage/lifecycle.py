"""Where storage follows the lives of applications, units, machines and models."""

from collections.abc import Mapping, Sequence

from grigri.domain.charm import StorageNeed
from grigri.domain.errors import Conflict, Invalid
from grigri.domain.storage import (
    DEFAULT_SIZE_MIB,
    Directive,
    check_count,
    check_fit,
    default_pool,
    mount_point,
    parse_directive,
    storage_name,
)
from grigri.operations.scope import ModelScope
from grigri.operations.storage import instances
from grigri.operations.storage.pools import cloud_provider, find_pool, provider_of
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.storage import Storage, StorageDirective


def set_directives(model: ModelScope, application: Application, given: Mapping[str, str]) -> None:
    """At deploy, before its units, and at refresh, once it has its new charm."""
    for name in given:
        instances.need_of(model, application.name, name)
    needs = model.meta(application).storage
    earlier = {d.name: d for d in model.find(StorageDirective, application=application.name)}
    if not needs and not earlier:
        return
    model.delete_where(StorageDirective, application=application.name)
    for name, need in needs.items():
        kept = earlier.get(name)
        text = given.get(name, kept.given if kept else "")
        asked = parse_directive(text) if text or name in given else Directive()
        if kept and kept.given and name not in given:  # A refresh keeps it in its pool.
            asked = asked.over(Directive(kept.resolved.pool))
        resolved = asked.over(default_directive(model, need, asked_for=bool(text)))
        check_directive(model, name, need, resolved)
        model.insert(StorageDirective(application.name, name, text, resolved))
    for unit in model.find(Unit, application=application.name, life="alive"):
        _fit_new_charm(model, unit, needs)


def check_directive(model: ModelScope, name: str, need: StorageNeed, resolved: Directive) -> None:
    check_count(name, need, resolved.count or 0)
    pool = find_pool(model, resolved.pool or "")
    check_fit(name, need, provider_of(model, pool), resolved.size_mib or 0)


def directives_of(model: ModelScope, application: Application) -> dict[str, str]:
    """Its directives as `--storage` and bundles write them."""
    directives = model.find(StorageDirective, application=application.name)
    return {each.name: each.given for each in directives if each.given}


def give_storage(model: ModelScope, unit: Unit, existing: Sequence[str]) -> None:
    """A unit has been added. `existing` is from --attach-storage."""
    for each in dict.fromkeys(existing):
        instances.attach(model, unit, instances.find_storage(model, each))
    for directive in model.find(StorageDirective, application=unit.application):
        held = instances.count_held(model, unit.name, directive.name)
        lacking = max((directive.resolved.count or 0) - held, 0)
        instances.add(model, unit, directive.name, Directive(count=lacking))


def mark_for_destruction(model: ModelScope, unit: str) -> None:
    """The unit's storage is to be destroyed when it is detached."""
    for storage in model.find(Storage, unit=unit, fate="keep"):
        instances.update(model, storage, fate="destroy")


def detach_from_unit(model: ModelScope, unit: Unit) -> None:
    """A unit is about to be deleted, perhaps by force."""
    for storage in model.find(Storage, unit=unit.name):
        is_doomed = storage.fate == "destroy" and not storage.is_volume
        if is_doomed and model.one(Machine, unit.machine).hostname:
            state = "destroying", f"waiting for machine {unit.machine} to erase it"
            instances.change(model, storage, state, unit=None, wanted=False, location="")
            model.wake_machine(unit.machine)
        else:
            instances.vacate(model, storage)


def detach_from_machine(model: ModelScope, machine: Machine) -> None:
    """A machine whose instance has been released is about to be deleted."""
    for storage in model.find(Storage, machine=machine.id):
        (instances.record_detached if storage.is_volume else instances.vacate)(model, storage)


def mark_storage_dying(model: ModelScope, *, destroy: bool, release: bool) -> None:
    """The model is being destroyed. Refuses if storage would outlive it and neither is given."""
    if destroy and release:
        raise Invalid("--destroy-storage and --release-storage cannot be used together")
    volumes = [each for each in model.find(Storage, fate="keep") if each.is_volume]
    if volumes and not (destroy or release):
        raise Conflict(
            f'the model "{model.record.name}" has persistent storage, such as {volumes[0].id}',
            cure="add --destroy-storage, or --release-storage to leave it in the cloud",
        )
    for volume in volumes:
        doomed = model.update(volume, fate="destroy" if destroy else "release")
        if release:
            instances.note_release(model, doomed)
        if not doomed.unit:
            instances.vacate(model, doomed)
    if destroy:  # A manual host outlives its machine, and keeps what has not been erased.
        for unit in filter(None, set(model.pluck(Storage, lambda s: s.unit, fate="keep"))):
            mark_for_destruction(model, unit)


def holds_model(model: ModelScope) -> bool:
    return model.exists(Storage)


def add_storage_for_hook(model: ModelScope, unit: Unit, name: str, count: int) -> None:
    if count < 1:
        raise Invalid(f"cannot add {count} of a storage")
    if unit.life == "alive":
        instances.add(model, unit, name, Directive(count=count))


def default_directive(model: ModelScope, need: StorageNeed, *, asked_for: bool) -> Directive:
    pool = default_pool(need.type, model.config, cloud_provider(model), asked=asked_for)
    size = need.minimum_size_mib or DEFAULT_SIZE_MIB
    return Directive(pool, max(need.count_min, int(asked_for)), size)


def _fit_new_charm(model: ModelScope, unit: Unit, needs: Mapping[str, StorageNeed]) -> None:
    for storage in model.find(Storage, unit=unit.name, wanted=True):
        need = needs.get(storage_name(storage.id))
        if need is None or need.type != storage.kind:
            raise Conflict(
                f"the new charm has no place for storage {storage.id} of {unit.name}",
                cure="keep its name and type in the charm, or deploy a new application",
            )
        if storage.mount_point and mount_point(storage.id, need) != storage.mount_point:
            raise Conflict(
                f"the new charm would move storage {storage.id} of {unit.name}",
                cure="keep its location in the charm, or deploy a new application",
            )
    for name, need in needs.items():
        held = instances.count_held(model, unit.name, name)
        instances.add(model, unit, name, Directive(count=max(need.count_min - held, 0)))
