"""Annotations: on the model, its applications, its machines and its units."""

from typing import cast, get_args

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import fault, results
from grigri.controller.juju_api.formats.tags import parse_tag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import GrigriError, NotFound, quoted
from grigri.wire.annotations import Annotated, GetAnnotations, SetAnnotations

ANNOTATIONS = Facade("Annotations", (2,))


class Change(Params):
    entity: str
    annotations: dict[str, str] = field(default_factory=dict)


class Changes(Params):
    annotations: tuple[Change, ...] = ()


@ANNOTATIONS.method("Get")
async def get(peer: Peer, params: Entities) -> Json:
    async def read(entity: Entity) -> Json:
        try:
            values = await peer.call(GetAnnotations(*_entity(peer, entity.tag)))
        except GrigriError as error:
            return {"entity": entity.tag, "error": {"error": fault(error)}}  # Juju nests this one.
        return {"entity": entity.tag, "annotations": values}

    return await results(params.entities, read)


@ANNOTATIONS.method("Set")
async def change(peer: Peer, params: Changes) -> Json:
    async def write(given: Change) -> None:
        kind, name = _entity(peer, given.entity)
        await peer.call(SetAnnotations(kind, given.annotations, name))

    # Juju lists only the failures, and its client takes any item for one.
    return {"results": list(filter(None, (await results(params.annotations, write))["results"]))}


def _entity(peer: Peer, tag: str) -> tuple[Annotated, str]:
    kind, name = parse_tag(tag, *get_args(Annotated))
    if kind == "model" and name != peer.model:
        raise NotFound(f"{quoted(tag)} is not this connection's model")
    return cast("Annotated", kind), "" if kind == "model" else name
