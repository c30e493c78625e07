"""Storage pools. Each provider that a model can use is also a pool of its own name."""

from collections.abc import Iterator

from grigri.clouds.registry import descriptor_of
from grigri.domain.errors import Conflict, NotFound, failing_to, quoted
from grigri.domain.storage import (
    MACHINE_PROVIDERS,
    StorageProvider,
    check_pool_name,
)
from grigri.operations.dry_run.formatters import formatter, setting_changes
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.storage import Storage, StorageDirective, StoragePool
from grigri.store.transaction import Transaction
from grigri.wire.requests import Outcome
from grigri.wire.storage import (
    CreateStoragePool,
    ListStoragePools,
    PoolInfo,
    RemoveStoragePool,
    UpdateStoragePool,
)


def cloud_provider(model: ModelScope) -> StorageProvider | None:
    """Its volumes outlive units."""
    return descriptor_of(model.cloud_binding.spec.type).storage


def provider_of(model: ModelScope, pool: StoragePool) -> StorageProvider:
    return _providers(model).get(pool.provider) or StorageProvider(pool.provider)


def find_pool(model: ModelScope, name: str) -> StoragePool:
    pools = _pools(model)
    if name not in pools:
        raise NotFound(f"storage pool {quoted(name)} not found", cure=f"use {', '.join(pools)}")
    return pools[name]


@route(access="read", writes=False)
def list_pools(model: ModelScope, request: ListStoragePools) -> dict[str, PoolInfo]:
    return {
        name: PoolInfo(pool.provider, pool.attributes)
        for name, pool in _pools(model).items()
        if name in (request.names or [name])
        and pool.provider in (request.providers or [pool.provider])
    }


@route(access="write", writes=True)
def create_pool(model: ModelScope, request: CreateStoragePool) -> Outcome:
    with failing_to(f"create the storage pool {quoted(request.name)}"):
        if check_pool_name(request.name) in _pools(model):
            raise Conflict("it already exists")
        _check_provider(model, request.provider)
        model.insert(
            _checked(model, StoragePool(request.name, request.provider, request.attributes))
        )
    return model.outcome()


@route(access="write", writes=True)
def update_pool(model: ModelScope, request: UpdateStoragePool) -> Outcome:
    with failing_to(f"update the storage pool {quoted(request.name)}"):
        pool = _own_pool(model, request.name)
        provider = request.provider or pool.provider
        if provider != pool.provider:
            _check_provider(model, provider)
            _check_unused(model, pool)
        model.put(_checked(model, StoragePool(pool.name, provider, request.attributes)))
    return model.outcome()


@route(access="write", writes=True)
def remove_pool(model: ModelScope, request: RemoveStoragePool) -> Outcome:
    with failing_to(f"remove the storage pool {quoted(request.name)}"):
        pool = _own_pool(model, request.name)
        _check_unused(model, pool)
        model.delete(pool)
    return model.outcome()


def _check_provider(model: ModelScope, name: str) -> None:
    if name not in (providers := _providers(model)):
        raise NotFound(
            f"this model has no storage provider {quoted(name)}", cure=f"use {', '.join(providers)}"
        )


def _check_unused(model: ModelScope, pool: StoragePool) -> None:
    users = {each.id for each in model.find(Storage) if each.pool.name == pool.name}
    directives = model.find(StorageDirective)
    users |= {each.application for each in directives if each.resolved.pool == pool.name}
    if users:
        raise Conflict(f"it is used by {', '.join(sorted(users))}", cure="remove them first")


def _providers(model: ModelScope) -> dict[str, StorageProvider]:
    providers = [StorageProvider(name, makes_devices=name == "loop") for name in MACHINE_PROVIDERS]
    providers += filter(None, [cloud_provider(model)])
    return {each.name: each for each in sorted(providers, key=lambda each: each.name)}


def _built_in(model: ModelScope) -> list[StoragePool]:
    return [
        StoragePool(name, provider.name, dict(attributes))
        for provider in _providers(model).values()
        for name, attributes in {provider.name: {}, **provider.pools}.items()
    ]


def _pools(model: ModelScope) -> dict[str, StoragePool]:
    pools = [*_built_in(model), *model.find(StoragePool)]
    return {pool.name: pool for pool in sorted(pools, key=lambda pool: pool.name)}


def _own_pool(model: ModelScope, name: str) -> StoragePool:
    """One that is older than a built-in pool of its name stays the user's."""
    if any(pool.name == name for pool in _built_in(model)) and not model.get(StoragePool, name):
        raise Conflict("it is built in", cure="make your own with 'grigri create-storage-pool'")
    return find_pool(model, name)


def _checked(model: ModelScope, pool: StoragePool) -> StoragePool:
    if pool.attributes and pool.provider in MACHINE_PROVIDERS:
        model.warn(f"the provider {pool.provider} ignores attributes")
    if check := provider_of(model, pool).check_pool:
        check(pool.attributes)
    return pool


@formatter(StoragePool)
def format_pool(
    _store: Transaction, old: StoragePool | None, new: StoragePool | None
) -> Iterator[str]:
    if new:
        if old is None:
            yield f"add pool {new.name} of {new.provider}"
        elif old.provider != new.provider:
            yield f"set pool {new.name} provider: {old.provider} -> {new.provider}"
        yield from setting_changes(
            f"pool {new.name}", old.attributes if old else {}, new.attributes
        )
    elif old:
        yield f"remove pool {old.name}"
