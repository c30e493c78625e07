"""KeyManager: the SSH keys that may log in to a model's machines."""

import asyncio

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import Coded, results
from grigri.controller.juju_api.params import Entities, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Conflict
from grigri.domain.ssh_keys import parse_key
from grigri.hosting.key_servers import fetch_keys
from grigri.wire.ssh import AddSshKeys, ListSshKeys, RemoveSshKeys

KEYS = Facade("KeyManager", (1,))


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
    return _unless_forbidden(await results(params.ssh_keys, lambda key: _add(peer, key)))


@KEYS.method("ImportKeys")
async def import_keys(peer: Peer, params: Keys) -> Json:
    async def fetch_and_add(identity: str) -> None:
        await _add(peer, *map(str, await asyncio.to_thread(fetch_keys, identity)))

    await peer.call(AddSshKeys(()))  # Only one who may add keys can have the controller fetch any.
    return await results(params.ssh_keys, fetch_and_add)


@KEYS.method("DeleteKeys")
async def delete_keys(peer: Peer, params: Keys) -> Json:
    async def delete(name: str) -> None:
        await peer.call(RemoveSshKeys((name,)))

    return _unless_forbidden(await results(params.ssh_keys, delete))


def _unless_forbidden(reply: Json) -> Json:
    """Juju's client exits 0 when single keys are refused, so these refuse the whole call."""
    for error in (each["error"] for each in reply["results"] if each):
        if error["code"] in ("unauthorized access", "operation is blocked"):
            raise Coded(error["code"], error["message"])
    return reply


async def _add(peer: Peer, *keys: str) -> None:
    if duplicates := (await peer.call(AddSshKeys(keys))).warnings:
        raise Conflict(f"duplicate ssh key: {'; '.join(duplicates)}")
