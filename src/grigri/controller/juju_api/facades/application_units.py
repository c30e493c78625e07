"""Application: units and relations, and the removal of those and of applications."""

from collections.abc import Container
from dataclasses import replace

from grigri.controller.juju_api.facades.application_charms import APPLICATION, Named
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.directives import (
    GivenPlacement,
    placement_texts,
    storage_ids,
)
from grigri.controller.juju_api.formats.storage_details import storage_fates
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Entities, Entity, Forcing, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid
from grigri.wire.applications import (
    AddUnits,
    Integrate,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
    Resolve,
)
from grigri.wire.details import FindLeader, ListUnits, RelationData, ShowUnit
from grigri.wire.offers import ResumeRelations, SuspendRelations
from grigri.wire.storage import ListStorage, StorageInfo


class NewUnits(Named):
    num_units: int = 1
    placement: tuple[GivenPlacement, ...] = ()
    attach_storage: tuple[str, ...] = ()


class Removal(Forcing):
    destroy_storage: bool = False
    dry_run: bool = False

    @property
    def terms(self) -> tuple[bool, bool, bool]:
        return self.force, self.no_wait, self.destroy_storage


class UnitRemoval(Removal, kw_only=True):
    unit_tag: str


class UnitRemovals(Params):
    units: tuple[UnitRemoval, ...] = ()


class ApplicationRemoval(Removal, kw_only=True):
    application_tag: str


class ApplicationRemovals(Params):
    applications: tuple[ApplicationRemoval, ...] = ()


class Resolving(Params):
    tags: Entities | None = None
    all: bool = False
    retry: bool = False


class NewRelation(Params):
    endpoints: tuple[str, str]
    via_cidrs: tuple[str, ...] = ()


class Suspension(Params):
    relation_id: int = 0
    message: str = ""
    suspended: bool = False


class Suspensions(Params):
    args: tuple[Suspension, ...] = ()


class RelationRemoval(Forcing):
    """With force, it never waits."""

    endpoints: tuple[str, ...] = ()
    relation_id: int | None = None


@APPLICATION.method("Leader")
async def leader(peer: Peer, params: Entity) -> Json:
    return {"result": await peer.call(FindLeader(untag("application", params.tag)))}


@APPLICATION.method("AddUnits")
async def add_units(peer: Peer, params: NewUnits) -> Json:
    to, storage = placement_texts(peer, params.placement), storage_ids(params.attach_storage)
    added = await peer.call(AddUnits(params.application, params.num_units, to, storage))
    return {"units": added.names}


@APPLICATION.method("DestroyUnit")
async def destroy_unit(peer: Peer, params: UnitRemovals) -> Json:
    storage = await peer.call(ListStorage())

    async def remove(given: UnitRemoval) -> Json:
        name = untag("unit", given.unit_tag)
        request = RemoveUnits((name,), *given.terms)
        await (peer.dry_run(request) if given.dry_run else peer.call(request))
        return {"info": _fate_of(storage, {name}, destroy=given.destroy_storage)}

    return await results(params.units, remove)


@APPLICATION.method("DestroyApplication")
async def destroy_application(peer: Peer, params: ApplicationRemovals) -> Json:
    storage = await peer.call(ListStorage())

    async def remove(given: ApplicationRemoval) -> Json:
        name = untag("application", given.application_tag)
        units, request = await peer.call(ListUnits(name)), RemoveApplications((name,), *given.terms)
        # The dry run for the client's prompt leaves out --force, even if the removal will have it.
        await (peer.dry_run(replace(request, force=True)) if given.dry_run else peer.call(request))
        destroyed = {"destroyed-units": [{"tag": tag("unit", each)} for each in units]}
        return {"info": destroyed | _fate_of(storage, units, destroy=given.destroy_storage)}

    return await results(params.applications, remove)


@APPLICATION.method("ResolveUnitErrors")
async def resolve_unit_errors(peer: Peer, params: Resolving) -> Json:
    async def resolve(entity: Entity) -> None:
        await peer.call(Resolve((untag("unit", entity.tag),), retry=params.retry))

    if params.all:
        await peer.call(Resolve(all=True, retry=params.retry))
    return await results(params.tags.entities if params.tags else (), resolve)


@APPLICATION.method("UnitsInfo")
async def units_info(peer: Peer, params: Entities) -> Json:
    async def info(entity: Entity) -> Json:
        name = untag("unit", entity.tag)
        unit = await peer.call(ShowUnit(name))
        result = {
            "tag": entity.tag,
            "workload-version": unit.workload_version,
            "machine": unit.machine,
            "opened-ports": [str(each) for each in unit.ports],
            "public-address": unit.public_address,
            "charm": unit.charm,
            "leader": unit.leader,
            "life": unit.life,
            "relation-data": [_relation_data(name, each) for each in unit.relations],
        }
        return {"result": result}

    return await results(params.entities, info)


@APPLICATION.method("AddRelation")
async def add_relation(peer: Peer, params: NewRelation) -> Json:
    related = await peer.call(Integrate(*params.endpoints, params.via_cidrs))
    return {"endpoints": related.endpoints}


@APPLICATION.method("DestroyRelation")
async def destroy_relation(peer: Peer, params: RelationRemoval) -> None:
    if not params.endpoints and params.relation_id is None:
        raise Invalid("no relation was named", cure="give its two endpoints, or its id")
    await peer.call(RemoveRelation(params.endpoints or (str(params.relation_id),), params.force))


@APPLICATION.method("SetRelationsSuspended")
async def set_relations_suspended(peer: Peer, params: Suspensions) -> Json:
    async def change(each: Suspension) -> None:
        ids = (each.relation_id,)
        await peer.call(
            SuspendRelations(ids, each.message) if each.suspended else ResumeRelations(ids)
        )

    return await results(params.args, change)


def _fate_of(storage: list[StorageInfo], units: Container[str], *, destroy: bool) -> Json:
    held = [each for each in storage if each.attachment and each.attachment.unit in units]
    return storage_fates(held, destroy=destroy)


def _relation_data(name: str, relation: RelationData) -> Json:
    own = {name: relation.local_unit} if relation.local_unit else {}
    return {
        "relation-id": relation.id,
        "endpoint": relation.endpoint,
        "related-endpoint": relation.related_endpoint,
        "cross-model": relation.cross_model,
        "ApplicationData": relation.application_data,
        "unit-relation-data": {
            unit: {"InScope": each.in_scope, "UnitData": each.data}
            for unit, each in (relation.related_units | own).items()
        },
    }
