"""Spaces and Subnets."""

from ipaddress import ip_network

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import NotFound, quoted
from grigri.domain.spaces import parse_cidrs
from grigri.wire.networks import (
    AddSpace,
    ListSpaces,
    ListZones,
    MoveToSpace,
    RemoveSpace,
    RenameSpace,
    SpaceDetails,
)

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


class Removal(Params):
    space: Entity
    force: bool = False
    dry_run: bool = False


class Removals(Params):
    space_param: tuple[Removal, ...] = ()


class Move(Params):
    space_tag: str
    subnets: tuple[str, ...] = ()  # tags
    force: bool = False


class Moves(Params):
    args: tuple[Move, ...] = ()


class InSpace(Params):
    space_tag: str = ""


class Cidrs(Params):
    cidrs: tuple[str, ...] = ()


@SPACES.method("CreateSpaces")
async def create_spaces(peer: Peer, params: NewSpaces) -> Json:
    async def create(space: NewSpace) -> None:
        await peer.call(AddSpace(untag("space", space.space_tag), space.cidrs))

    return await results(params.spaces, create)


@SPACES.method("ListSpaces")
async def list_spaces(peer: Peer, _params: Params) -> Json:
    return {"results": [_space(each) for each in await peer.call(ListSpaces())]}


@SPACES.method("ShowSpace")
async def show_spaces(peer: Peer, params: Entities) -> Json:
    async def show(entity: Entity) -> Json:
        [space] = await peer.call(ListSpaces(untag("space", entity.tag)))
        users = {"applications": space.applications, "machine-count": space.machine_count}
        return {"space": _space(space), **users}

    return await results(params.entities, show)


@SPACES.method("ReloadSpaces")
async def reload_spaces(peer: Peer, _params: Params) -> None:
    """The subnets are always current, as agents report each change of a machine's addresses."""
    await peer.call(ListSpaces())


@SPACES.method("RemoveSpace")
async def remove_spaces(peer: Peer, params: Removals) -> Json:
    """A result with bindings tells the client that the space stays, and why."""

    async def remove(each: Removal) -> Json:
        [space] = await peer.call(ListSpaces(untag("space", each.space.tag)))
        if each.dry_run or (space.applications and not each.force):
            await peer.dry_run(RemoveSpace(space.name, force=True))
            return {"bindings": [{"tag": tag("application", name)} for name in space.applications]}
        await peer.call(RemoveSpace(space.name, each.force))
        return {}

    return await results(params.space_param, remove)


@SPACES.method("MoveSubnets")
async def move_subnets(peer: Peer, params: Moves) -> Json:
    async def move(each: Move) -> Json:
        known = {tag("subnet", _subnet_id(s["cidr"])): s for s in await _all_subnets(peer)}
        if unknown := [name for name in each.subnets if name not in known]:
            raise NotFound(f"subnet {quoted(untag('subnet', unknown[0]))} not found")
        cidrs = tuple(known[name]["cidr"] for name in each.subnets)
        await peer.call(MoveToSpace(untag("space", each.space_tag), cidrs, each.force))
        moved = [
            {"subnet": name, "old-space": known[name]["space-tag"], "cidr": known[name]["cidr"]}
            for name in each.subnets
        ]
        return {"new-space": each.space_tag, "moved-subnets": moved}

    return await results(params.args, move)


@SPACES.method("RenameSpace")
async def rename_spaces(peer: Peer, params: Renamings) -> Json:
    async def rename(change: Renaming) -> None:
        old, new = untag("space", change.from_space_tag), untag("space", change.to_space_tag)
        await peer.call(RenameSpace(old, new))

    return await results(params.changes, rename)


@SUBNETS.method("ListSubnets")
async def list_subnets(peer: Peer, params: InSpace) -> Json:
    space = params.space_tag and untag("space", params.space_tag)
    return {"results": await _all_subnets(peer, space)}


@SUBNETS.method("SubnetsByCIDR")
async def find_subnets(peer: Peer, params: Cidrs) -> Json:
    known = await _all_subnets(peer)

    async def find(text: str) -> Json:
        [cidr] = parse_cidrs((text,))
        return {"subnets": [s | {"id": _subnet_id(cidr)} for s in known if s["cidr"] == cidr]}

    return await results(params.cidrs, find)


@SUBNETS.method("AllZones")
async def all_zones(peer: Peer, _params: Params) -> Json:
    return {"results": [{"name": name, "available": True} for name in await peer.call(ListZones())]}


async def _all_subnets(peer: Peer, space: str = "") -> list[Json]:
    return [subnet for each in await peer.call(ListSpaces(space)) for subnet in _subnets(each)]


def _space(space: SpaceDetails) -> Json:
    return {"id": str(space.id), "name": space.name, "subnets": _subnets(space)}


def _subnets(space: SpaceDetails) -> list[Json]:
    owner = tag("space", space.name)
    return [{"cidr": cidr, "space-tag": owner, "life": "alive"} for cidr in space.subnets]


def _subnet_id(cidr: str) -> str:
    """Juju's tags need a number. grigri knows a subnet by its CIDR, so this spells that out."""
    network = ip_network(cidr)
    return f"{network.version}{int(network.network_address)}{network.prefixlen:03}"
