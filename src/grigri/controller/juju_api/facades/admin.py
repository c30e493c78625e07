"""Admin and Pinger: logging in, and staying so."""

from grigri import JUJU_VERSION
from grigri.controller.juju_api.catalog import offered_to
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.errors import GrigriError
from grigri.wire.models import ShowController, ShowModel
from grigri.wire.requests import Document

ADMIN = Facade("Admin", (3,), "both")
PINGER = Facade("Pinger", (1,), "both")


class Login(Params):
    auth_tag: str = ""
    credentials: str = ""
    client_version: str = ""


@ADMIN.method("Login")
async def login(peer: Peer, params: Login) -> Document:
    await peer.log_in(params.auth_tag, params.credentials)
    try:
        controller = await peer.call(ShowController())
        if peer.model:
            await peer.call(ShowModel())
    except GrigriError:
        peer.user = ""
        raise
    versions = {each.name: each.versions for each in offered_to(peer)}
    return {
        "server-version": JUJU_VERSION,
        "controller-tag": f"controller-{controller.uuid}",
        "model-tag": peer.model and f"model-{peer.model}",
        "user-info": {"identity": f"user-{peer.user}"},
        "servers": [],
        "facades": [{"name": name, "versions": each} for name, each in sorted(versions.items())],
    }


@PINGER.method("Ping")
async def ping(peer: Peer, _params: Params) -> None:
    await peer.caller()
