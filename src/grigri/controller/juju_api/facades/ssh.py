"""SSHClient: what a client needs to reach a machine."""

from collections.abc import Callable

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.tags import parse_tag
from grigri.controller.juju_api.params import Entities, Entity
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.wire.ssh import FindShell, Shell

SSH = Facade("SSHClient", (4,))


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
