"""Storage instances: adding one, attaching it to a unit, and detaching it.

An agent manages whatever names its unit. The volume job manages a cloud's volumes and all retries.
"""

from typing import Any

from grigri.clouds.registry import descriptor_of
from grigri.domain.charm import StorageNeed
from grigri.domain.errors import Conflict, GrigriError, NotFound, Unsupported, quoted
from grigri.domain.status import Status, clipped
from grigri.domain.storage import Directive, check_count, check_fit, mount_point, storage_name
from grigri.operations.applications.revisions import meta_of_unit
from grigri.operations.marks import wake_for
from grigri.operations.scope import ModelScope
from grigri.operations.storage.pools import find_pool, provider_of
from grigri.operations.storage.views import volume_name
from grigri.retry import backoff
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.storage import Storage, StorageDirective
from grigri.store.tables import columns

_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 300.0


def find_storage(model: ModelScope, name: str) -> Storage:
    if storage := model.get(Storage, name):
        return storage
    raise NotFound(f"storage {quoted(name)} not found", cure="run 'grigri storage' to list it")


def need_of(model: ModelScope, application: str, name: str) -> StorageNeed:
    needs = model.meta(model.one(Application, application)).storage
    if name not in needs:
        raise NotFound(
            f"the charm has no storage {quoted(name)}",
            cure=f"use {', '.join(sorted(needs))}" if needs else None,
        )
    return needs[name]


def count_held(model: ModelScope, unit: str, name: str) -> int:
    held = model.pluck(Storage, lambda s: s.id, unit=unit, wanted=True)
    return sum(storage_name(each) == name for each in held)


def add(model: ModelScope, unit: Unit, name: str, asked: Directive) -> list[str]:
    """What `asked` leaves out comes from the application. Returns the new ids."""
    need = need_of(model, unit.application, name)
    directive = asked.over(model.one(StorageDirective, unit.application, name).resolved)
    count = directive.count or 0
    check_count(name, need, count_held(model, unit.name, name) + count)
    pool, status = find_pool(model, directive.pool or ""), Status("pending", "new", model.now)
    first = model.next_number("storage", count)
    ids = [f"{name}/{number}" for number in range(first, first + count)]
    for each in ids:
        new = Storage(each, need.type, pool, directive.size_mib or 0, status)
        attach(model, unit, model.insert(new))
    return ids


def attach(model: ModelScope, unit: Unit, storage: Storage) -> None:
    name = storage_name(storage.id)
    need = need_of(model, unit.application, name)
    if storage.fate != "keep":
        raise Conflict(f"storage {storage.id} is being removed")
    if storage.unit and not storage.parked:
        cure = "detach it first" if storage.wanted else "wait until it is detached"
        raise Conflict(f"storage {storage.id} is attached to {storage.unit}", cure=cure)
    if storage.parked and storage.machine != unit.machine:
        raise Conflict(f"storage {storage.id} cannot leave machine {storage.machine}")
    if storage.kind != need.type:
        raise Conflict(f"storage {storage.id} is of type {storage.kind}, not {need.type}")
    check_fit(name, need, provider_of(model, storage.pool), storage.size_mib)
    storage = change(
        model,
        storage,
        ("pending", f"waiting for the agent of {unit.name}"),
        unit=unit.name,
        wanted=True,
        parked=False,
        mount_point=mount_point(storage.id, need) if need.type == "filesystem" else "",
        read_only=need.read_only,
        machine=storage.machine if storage.is_volume else unit.machine,
    )
    try:
        _check_machine(model, unit, storage)
    except GrigriError as refusal:
        if not unit.principal:
            raise
        # An agent's request adds a subordinate, so there is no user to refuse.
        update(model, storage, failed=True, status=Status("error", str(refusal), model.now))


def detach(model: ModelScope, storage: Storage) -> None:
    change(model, storage, ("detaching", f"waiting for {storage.unit} to let go"), wanted=False)


def vacate(model: ModelScope, storage: Storage) -> None:
    """Its unit has no more to do with it. Only a volume's record outlives that."""
    if not storage.is_volume:
        model.delete(storage)
        _wake(model, storage)
    elif storage.machine:
        state = "detaching", f"leaving machine {storage.machine}"
        change(model, storage, state, unit=None, wanted=False, location="", plug="going-out")
    else:
        record_detached(model, update(model, storage, unit=None, wanted=False))


def note_release(model: ModelScope, storage: Storage) -> None:
    """Say where its content will be, unless that is where its cloud has always had it."""
    if folder := provider_of(model, storage.pool).released_to:
        model.note(f"will keep storage {storage.id} in {folder}/{volume_name(model, storage)}")


def record_detached(model: ModelScope, storage: Storage) -> None:
    state = "detached", "no unit has it"
    if storage.unit:
        state = "pending", f"waiting for the agent of {storage.unit}"
    elif storage.fate != "keep":
        state = "destroying", "waiting for the cloud"
    change(model, storage, state, machine=None, plug="out", device="")


def change(model: ModelScope, storage: Storage, state: tuple[str, str], **changes: Any) -> Storage:
    """Move on, forgetting any failure, and tell whoever manages it."""
    changes |= {
        "status": Status(*state, model.now),
        "at_rest": state[0] in ("attached", "detached"),
    }
    storage = update(model, storage, failed=False, attempts=0, retry_at=0, **changes)
    if storage.is_volume:
        model.schedule("volume", storage.id)
    return storage


def fail(model: ModelScope, storage: Storage, cause: str, *, transient: bool = False) -> None:
    """It is tried again however it failed, as only its user can know when the cause is cured."""
    retry_at = model.now + backoff(storage.attempts + 1, _FIRST_PAUSE, _LONGEST_PAUSE)
    state = storage.status.state if transient and storage.attempts < 3 else "error"
    status = Status(state, clipped(cause.strip() or "no reason was given"), model.now)
    attempts = storage.attempts + 1
    update(model, storage, status=status, failed=True, attempts=attempts, retry_at=retry_at)
    model.schedule("volume", storage.id, at=retry_at)


def update(model: ModelScope, storage: Storage, **changes: Any) -> Storage:
    """For any change that an agent can see. It wakes the unit that had it, and the one that has."""
    updated = model.update(storage, **changes)
    _wake(model, storage, updated)
    return updated


def _wake(model: ModelScope, *states: Storage) -> None:
    wake_for(model, "storage", [s.id for s in states], [s.unit for s in states if s.unit])


def _check_machine(model: ModelScope, unit: Unit, storage: Storage) -> None:
    machine = model.one(Machine, unit.machine)
    if storage.is_volume and (machine.hosted or machine.site != model.record.site):
        raise Unsupported(
            f"machine {machine.id} is not an instance of the cloud, so it cannot have its volumes",
            cure="use the pool rootfs, or another machine",
        )
    if storage.pool.provider == "loop" and _lacks_loop_devices(model, unit, machine):
        raise Unsupported(
            f"storage {storage.id} needs a loop device, which a sandbox or a container cannot have",
            cure="use a virtual machine or a manual host, or for a filesystem the pool rootfs",
        )
    if storage.mount_point:
        _check_mount_point(model, unit, storage)


def _check_mount_point(model: ModelScope, unit: Unit, storage: Storage) -> None:
    neighbours = list(model.pluck(Unit, lambda u: u.name, machine=unit.machine))
    column = columns(Storage)
    # A charm may put one of its storages inside another.
    may_clash = (column.unit != unit.name) | (column.mount_point == storage.mount_point)
    for other in model.find(Storage, may_clash, unit=neighbours, wanted=True):
        first, second = sorted((f"{other.mount_point}/", f"{storage.mount_point}/"))
        if other.id != storage.id and other.mount_point and second.startswith(first):
            raise Conflict(
                f"machine {unit.machine} already has storage {other.id} at {other.mount_point}",
                cure="choose another machine",
            )


def _lacks_loop_devices(model: ModelScope, unit: Unit, machine: Machine) -> bool:
    """Only where that is certain. A charm's LXD profile may grant them."""
    cloud = model.cloud_binding.spec.type if machine.site == model.record.site else "manual"
    virtual = machine.constraints.text("virt-type") == "virtual-machine" or "/kvm/" in machine.id
    contained = not virtual and (descriptor_of(cloud).runs_lxd or machine.parent is not None)
    profile = meta_of_unit(model, unit).lxd_profile
    return cloud == "local" or (contained and not profile)
