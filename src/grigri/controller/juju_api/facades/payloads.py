"""Payloads: what charms say that they run."""

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.formats.tags import tag
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.wire.payloads import ListPayloads, PayloadInfo

PAYLOADS = Facade("Payloads", (1,))


class Patterns(Params):
    patterns: tuple[str, ...] = ()


@PAYLOADS.method("List")
async def list_payloads(peer: Peer, params: Patterns) -> Json:
    return {"results": [_payload(each) for each in await peer.call(ListPayloads(params.patterns))]}


def _payload(payload: PayloadInfo) -> Json:
    return {
        "class": payload.payload_class,
        "type": payload.type,
        "id": payload.id,
        "status": payload.status,
        "labels": payload.tags,
        "unit": tag("unit", payload.unit),
        "machine": tag("machine", payload.machine),
    }
