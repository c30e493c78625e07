"""Storage: its pools."""

from msgspec import field

from grigri.controller.juju_api.facades.storage import STORAGE
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json, hyphenated
from grigri.wire import storage as wire


class Named(Params):
    name: str


class Pool(Named):
    attrs: dict[str, str] = field(default_factory=dict)
    provider: str = ""


class Pools(Params):
    pools: tuple[Pool, ...] = ()


class Removals(Params):
    pools: tuple[Named, ...] = ()


class Filter(Params):
    names: tuple[str, ...] = ()
    providers: tuple[str, ...] = ()


class Filters(Params):
    filters: tuple[Filter, ...] = ()


@STORAGE.method("ListPools")
async def list_pools(peer: Peer, params: Filters) -> Json:
    async def matching(each: Filter) -> Json:
        pools = await peer.call(wire.ListStoragePools(each.names, each.providers))
        return {"storage-pools": [hyphenated(pool, name=name) for name, pool in pools.items()]}

    return await results(params.filters, matching)


@STORAGE.method("CreatePool")
async def create(peer: Peer, params: Pools) -> Json:
    async def create_one(pool: Pool) -> None:
        await peer.call(wire.CreateStoragePool(pool.name, pool.provider, pool.attrs))

    return await results(params.pools, create_one)


@STORAGE.method("UpdatePool")
async def update(peer: Peer, params: Pools) -> Json:
    async def update_one(pool: Pool) -> None:
        await peer.call(wire.UpdateStoragePool(pool.name, pool.attrs, pool.provider))

    return await results(params.pools, update_one)


@STORAGE.method("RemovePool")
async def remove(peer: Peer, params: Removals) -> Json:
    async def remove_one(pool: Named) -> None:
        await peer.call(wire.RemoveStoragePool(pool.name))

    return await results(params.pools, remove_one)
