"""SSHClient: what a client needs to reach a machine with its own ssh."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.tags import parse_tag
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Conflict, NotFound, Unsupported
from grigri.wire.models import GetModelConfig
from grigri.wire.ssh import FindShell, PrepareSsh, Shell

SSH = Facade("SSHClient", (4, 5))


@SSH.method("Proxy")
async def proxy(peer: Peer, _params: Params) -> Json:
    return {"use-proxy": (await peer.call(GetModelConfig()))["proxy-ssh"].value}


@SSH.method("AllAddresses")
async def all_addresses(peer: Peer, params: Entities) -> Json:
    async def tell(target: str) -> Json:
        return {"addresses": (await _addressed(peer, target)).addresses}

    return await _of_targets(params, tell)


@SSH.method("PublicAddress")
async def public_address(peer: Peer, params: Entities) -> Json:
    async def tell(target: str) -> Json:
        return {"address": (await _addressed(peer, target)).addresses[0]}

    return await _of_targets(params, tell)


@SSH.method("PrivateAddress")
async def private_address(peer: Peer, params: Entities) -> Json:
    async def tell(target: str) -> Json:
        return {"address": (await _addressed(peer, target)).private_address}

    return await _of_targets(params, tell)


@SSH.method("PublicKeys")
async def host_keys(peer: Peer, params: Entities) -> Json:
    async def tell(target: str) -> Json:
        shell = await peer.call(PrepareSsh(target, peer.is_remote))
        if not shell.host_keys:  # On this code alone, the client asks again for a while.
            raise NotFound(
                f"machine {shell.machine} has reported no SSH host key",
                cure="wait until it has started and has an sshd",
            )
        return {"public-keys": shell.host_keys}

    return await _of_targets(params, tell)


async def _addressed(peer: Peer, target: str) -> Shell:
    """The client would ask again for 20 seconds after a refusal, or probe several addresses.

    So where SSH cannot work it gets one address, and is told why when it asks for the host keys.
    """
    try:
        shell = await peer.call(PrepareSsh(target, peer.is_remote))
    except Unsupported:
        shell = await peer.call(FindShell(target))
        shell = replace(shell, addresses=shell.addresses[:1])
    if not shell.addresses:
        raise Conflict(f"machine {shell.machine} has no address yet", cure="wait until it starts")
    return shell


async def _of_targets(params: Entities, tell: Callable[[str], Awaitable[Json]]) -> Json:
    async def of_one(entity: Entity) -> Json:
        return await tell(parse_tag(entity.tag, "machine", "unit")[1])

    return await results(params.entities, of_one)
