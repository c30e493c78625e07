"""Storage, as the three lists that Juju's API has for it."""

from collections.abc import Sequence

from grigri.controller.juju_api.formats.tags import tag
from grigri.domain.documents import Json
from grigri.domain.times import timestamp
from grigri.wire.storage import StorageInfo

_KINDS = {"block": 1, "filesystem": 2}


def storage_details(storage: StorageInfo) -> Json:
    owner, attachments = "", {}
    if held := storage.attachment:
        owner = tag("unit", held.unit)
        attachments[owner] = {
            "storage-tag": tag("storage", storage.id),
            "unit-tag": owner,
            "machine-tag": tag("machine", held.machine),
            "location": storage.location,
            "life": held.life,
        }
    return _life_and_status(storage) | {
        "storage-tag": tag("storage", storage.id),
        "owner-tag": owner,
        "kind": _KINDS[storage.kind],
        "persistent": storage.persistent,
        "attachments": attachments,
    }


def storage_fates(held: list[StorageInfo], *, destroy: bool = False) -> Json:
    """What becomes of the storage of a unit or a machine that is removed."""
    fates: Json = {"detached-storage": [], "destroyed-storage": []}
    for each in held:
        fate = "detached-storage" if each.persistent and not destroy else "destroyed-storage"
        fates[fate].append({"tag": tag("storage", each.id)})
    return fates


def filesystems(listed: list[StorageInfo], machine_tags: Sequence[str] = ()) -> list[Json]:
    return [
        _backing(each, "filesystem", {}, {"mount-point": each.location})
        | ({"volume-tag": tag("volume", each.backing_id)} if each.on_device else {})
        for each in listed
        if each.kind == "filesystem" and _is_on_any(each, machine_tags)
    ]


def volumes(listed: list[StorageInfo], machine_tags: Sequence[str] = ()) -> list[Json]:
    return [
        _backing(each, "volume", {"persistent": each.persistent}, {"device-name": each.device_name})
        for each in listed
        if each.on_device and _is_on_any(each, machine_tags)
    ]


def _is_on_any(storage: StorageInfo, machine_tags: Sequence[str]) -> bool:
    """No machines stand for all."""
    own = storage.machine and tag("machine", storage.machine)
    return not machine_tags or (bool(own) and own in machine_tags)


def _backing(storage: StorageInfo, kind: str, info: Json, where: Json) -> Json:
    attachment = where | {"read-only": storage.read_only, "life": "alive"}
    machines = {tag("machine", storage.machine): attachment} if storage.machine else {}
    return _life_and_status(storage) | {
        f"{kind}-tag": tag(kind, storage.backing_id),
        "info": {
            "pool": storage.pool,
            "size": storage.size_mib,
            f"{kind}-id": storage.id_at_provider,
        }
        | info,
        "storage": storage_details(storage),
        "machine-attachments": machines,
    }


def _life_and_status(storage: StorageInfo) -> Json:
    state, since = storage.status.state, timestamp(storage.status.since)
    return {
        "life": storage.life,
        "status": {"status": state, "info": storage.message, "since": since},
    }
