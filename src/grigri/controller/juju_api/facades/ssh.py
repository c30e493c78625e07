"""KeyManager and SSHClient: a model's keys, and what a client needs to reach a machine."""

from collections.abc import Callable

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.tags import parse_tag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.ssh_keys import parse_key
from grigri.wire.ssh import AddSshKeys, FindShell, ListSshKeys, RemoveSshKeys, Shell

KEYS = Facade("KeyManager", (1,))
SSH = Facade("SSHClient", (4,))


class Keys(Params):
    ssh_keys: tuple[str, ...] = ()
    user: str = ""  # No effect: as in Juju, the keys are the model's, whoever is named.


class Listing(Params):
    entities: Entities
    mode: bool = False  # whole keys, and not their fingerprints


@KEYS.method("ListKeys")
async def list_keys(peer: Peer, params: Listing) -> Json:
    """As in Juju, the key that a client put in when it added the model is left out."""
    lines = [x for x in await peer.call(ListSshKeys()) if parse_key(x).comment != "juju-client-key"]
    shown = lines if params.mode else [parse_key(line).summary for line in lines]
    return {"results": [{"result": shown or None} for _ in params.entities.entities]}


@KEYS.method("AddKeys")
async def add_keys(peer: Peer, params: Keys) -> Json:
    async def add(key: str) -> None:
        await peer.call(AddSshKeys((key,)))

    return await results(params.ssh_keys, add)


@KEYS.method("DeleteKeys")
async def delete_keys(peer: Peer, params: Keys) -> Json:
    async def delete(name: str) -> None:
        await peer.call(RemoveSshKeys((name,)))

    return await results(params.ssh_keys, delete)


@SSH.method("AllAddresses")
async def all_addresses(peer: Peer, params: Entities) -> Json:
    return await _of_shells(peer, params, lambda shell: {"addresses": shell.addresses})


@SSH.method("PublicKeys")
async def host_keys(peer: Peer, params: Entities) -> Json:
    return await _of_shells(peer, params, lambda shell: {"public-keys": shell.host_keys})


async def _of_shells(peer: Peer, params: Entities, tell: Callable[[Shell], Json]) -> Json:
    async def find(entity: Entity) -> Json:
        _, target = parse_tag(entity.tag, "machine", "unit")
        return tell(await peer.call(FindShell(target)))

    return await results(params.entities, find)
