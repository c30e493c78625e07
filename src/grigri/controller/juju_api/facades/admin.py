"""Admin and Pinger: logging in, and staying so."""

from ipaddress import ip_address

from grigri import JUJU_VERSION
from grigri.controller.juju_api.catalog import offered_to
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.formats.tags import tag
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.wire.models import ShowController, ShowModel
from grigri.wire.nodes import ShowEndpoints
from grigri.wire.users import ShowUser

ADMIN = Facade("Admin", (3,), "both")
PINGER = Facade("Pinger", (1,), "both")


class Login(Params):
    auth_tag: str = ""
    credentials: str = ""
    # Go's clients describe themselves, which changes nothing.
    client_version: str = ""
    bakery_version: int = 0
    cli_args: str = ""


@ADMIN.method("Login")
async def login(peer: Peer, params: Login) -> Json:
    await peer.log_in(params.auth_tag, params.credentials)
    try:
        return await _login_result(peer)
    except Exception:
        peer.user = ""
        raise


@PINGER.method("Ping")
async def ping(peer: Peer, _params: Params) -> None:
    await peer.caller()


async def _login_result(peer: Peer) -> Json:
    user, model_access = await peer.call(ShowUser()), ""
    if peer.model:
        model = await peer.call(ShowModel())
        peer.model = model.uuid
        is_superuser = user.access == "superuser"
        model_access = "admin" if is_superuser else model.users[peer.user].access
    controller, endpoints = await peer.call(ShowController()), await peer.call(ShowEndpoints())
    versions = {each.name: each.versions for each in offered_to(peer)}
    return {
        "server-version": JUJU_VERSION,
        "controller-tag": tag("controller", controller.uuid),
        "model-tag": peer.model and tag("model", peer.model),
        "user-info": {
            "identity": tag("user", peer.user),
            "display-name": user.display_name,
            "controller-access": user.access,
            "model-access": model_access,
        },
        "servers": [[_host_port(address)] for address in endpoints.addresses],
        "facades": [{"name": name, "versions": each} for name, each in sorted(versions.items())],
    }


def _host_port(address: str) -> Json:
    host, _, port = address.rpartition(":")
    host = host.strip("[]")
    try:
        ip = ip_address(host)
    except ValueError:
        return {"value": host, "port": int(port), "type": "hostname", "scope": "public"}
    scope = "local-machine" if ip.is_loopback else "local-cloud" if ip.is_private else "public"
    return {"value": host, "port": int(port), "type": f"ipv{ip.version}", "scope": scope}
