"""Storage: listing, adding, attaching, detaching and removing it."""

from msgspec import field, structs

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.directives import GivenStorage
from grigri.controller.juju_api.formats.storage_details import filesystems, storage_details, volumes
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Entities, Entity, Forcing, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import NotFound
from grigri.wire import storage as wire

STORAGE = Facade("Storage", (6, 7))


class NoFilters(Params):
    filters: tuple[Params, ...] = ()


class MachineFilter(Params):
    machines: tuple[str, ...] = ()


class MachineFilters(Params):
    filters: tuple[MachineFilter, ...] = ()


class Addition(Params):
    unit: str
    name: str
    storage: GivenStorage = field(default_factory=GivenStorage)


class Additions(Params):
    storages: tuple[Addition, ...] = ()


class Attachment(Params):
    storage_tag: str
    unit_tag: str = ""


class Attachments(Params):
    ids: tuple[Attachment, ...] = ()


class Detachments(Forcing, kw_only=True):
    """Force has no effect: in Juju too, storage that is in use still waits for its hook."""

    ids: Attachments


class Removal(Forcing, kw_only=True):
    tag: str
    destroy_attachments: bool = False
    destroy_storage: bool = False


class Removals(Params):
    storage: tuple[Removal, ...] = ()


@STORAGE.method("ListStorageDetails")
async def list_instances(peer: Peer, params: NoFilters) -> Json:
    instances = [storage_details(each) for each in await peer.call(wire.ListStorage())]
    return {"results": [{"result": instances} for _ in params.filters]}


@STORAGE.method("ListFilesystems")
async def list_filesystems(peer: Peer, params: MachineFilters) -> Json:
    listed = await peer.call(wire.ListStorage())
    return {"results": [{"result": filesystems(listed, e.machines)} for e in params.filters]}


@STORAGE.method("ListVolumes")
async def list_volumes(peer: Peer, params: MachineFilters) -> Json:
    listed = await peer.call(wire.ListStorage())
    return {"results": [{"result": volumes(listed, each.machines)} for each in params.filters]}


@STORAGE.method("StorageDetails")
async def show(peer: Peer, params: Entities) -> Json:
    async def show_one(entity: Entity) -> Json:
        [storage] = await peer.call(wire.ListStorage((untag("storage", entity.tag),)))
        return {"result": storage_details(storage)}

    return await results(params.entities, show_one)


@STORAGE.method("AddToUnit")
async def add(peer: Peer, params: Additions) -> Json:
    async def add_one(each: Addition) -> Json:
        directive = structs.replace(each.storage, count=each.storage.count or None).text
        added = await peer.call(wire.AddStorage(untag("unit", each.unit), {each.name: directive}))
        return {"result": {"storage-tags": [tag("storage", name) for name in added.names]}}

    return await results(params.storages, add_one)


@STORAGE.method("Attach")
async def attach(peer: Peer, params: Attachments) -> Json:
    async def attach_one(each: Attachment) -> None:
        storage = untag("storage", each.storage_tag)
        await peer.call(wire.AttachStorage(untag("unit", each.unit_tag), (storage,)))

    return await results(params.ids, attach_one)


@STORAGE.method("DetachStorage")
async def detach(peer: Peer, params: Detachments) -> Json:
    async def detach_one(each: Attachment) -> None:
        storage = untag("storage", each.storage_tag)
        [found] = await peer.call(wire.ListStorage((storage,)))
        holder = found.attachment and tag("unit", found.attachment.unit)
        if each.unit_tag not in ("", holder):
            raise NotFound(f"storage {storage} is not attached to {untag('unit', each.unit_tag)}")
        await peer.call(wire.DetachStorage((storage,)))

    return await results(params.ids.ids, detach_one)


@STORAGE.method("Remove")
async def remove(peer: Peer, params: Removals) -> Json:
    async def remove_one(each: Removal) -> None:
        ids, force = (untag("storage", each.tag),), each.force or each.destroy_attachments
        await peer.call(wire.RemoveStorage(ids, force, each.destroy_storage))

    return await results(params.storage, remove_one)
