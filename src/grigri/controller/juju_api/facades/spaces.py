"""Spaces and Subnets."""

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.wire.networks import AddSpace, ListSpaces, RenameSpace, SpaceDetails

SPACES = Facade("Spaces", (6,))
SUBNETS = Facade("Subnets", (5,))


class NewSpace(Params):
    space_tag: str
    cidrs: tuple[str, ...] = ()
    public: bool = True  # No effect: python-libjuju always sends it, and Juju only stores it.


class NewSpaces(Params):
    spaces: tuple[NewSpace, ...] = ()


class Renaming(Params):
    from_space_tag: str
    to_space_tag: str


class Renamings(Params):
    changes: tuple[Renaming, ...] = ()


class InSpace(Params):
    space_tag: str = ""


@SPACES.method("CreateSpaces")
async def create_spaces(peer: Peer, params: NewSpaces) -> Json:
    async def create(space: NewSpace) -> None:
        await peer.call(AddSpace(untag("space", space.space_tag), space.cidrs))

    return await results(params.spaces, create)


@SPACES.method("ListSpaces")
async def list_spaces(peer: Peer, _params: Params) -> Json:
    spaces = await peer.call(ListSpaces())
    return {"results": [{"id": str(s.id), "name": s.name, "subnets": _subnets(s)} for s in spaces]}


@SPACES.method("RenameSpace")
async def rename_spaces(peer: Peer, params: Renamings) -> Json:
    async def rename(change: Renaming) -> None:
        old, new = untag("space", change.from_space_tag), untag("space", change.to_space_tag)
        await peer.call(RenameSpace(old, new))

    return await results(params.changes, rename)


@SUBNETS.method("ListSubnets")
async def list_subnets(peer: Peer, params: InSpace) -> Json:
    spaces = await peer.call(ListSpaces(params.space_tag and untag("space", params.space_tag)))
    return {"results": [subnet for space in spaces for subnet in _subnets(space)]}


def _subnets(space: SpaceDetails) -> list[Json]:
    owner = tag("space", space.name)
    return [{"cidr": cidr, "space-tag": owner, "life": "alive"} for cidr in space.subnets]
