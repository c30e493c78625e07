"""Admin and Pinger: logging in, and staying so."""

import json
from ipaddress import ip_address
from typing import Any

from grigri import JUJU_VERSION
from grigri.controller.auth.authentication import BadCredentials
from grigri.controller.juju_api.catalog import offered_to
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import Coded
from grigri.controller.juju_api.formats.tags import tag
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid, NotFound
from grigri.wire import macaroons
from grigri.wire.models import ShowController, ShowModel
from grigri.wire.nodes import ShowEndpoints
from grigri.wire.users import ShowUser

ADMIN = Facade("Admin", (3,), "both")
PINGER = Facade("Pinger", (1,), "both")


class Login(Params):
    auth_tag: str = ""
    credentials: str = ""
    macaroons: tuple[Any, ...] = ()
    bakery_version: int = 0  # sent by a client that can ask for a password
    # Go's clients describe themselves, which changes nothing.
    client_version: str = ""
    cli_args: str = ""
    user_data: str = ""


@ADMIN.method("Login")
async def login(peer: Peer, params: Login) -> Json:
    if not params.auth_tag:
        raise Coded("no credentials provided", "no credentials provided", cure="pass --user")
    secret = params.credentials or macaroons.session_in(json.dumps(params.macaroons))
    try:
        await peer.log_in(params.auth_tag, secret)
    except BadCredentials:
        if params.credentials or not params.bakery_version:
            raise
        challenge = macaroons.challenge(f"https://{peer.host}/auth")
        return {"discharge-required": challenge, "discharge-required-error": "no session"}
    try:
        return await _login_result(peer, params.auth_tag)
    except Exception:
        peer.user = ""
        raise


@ADMIN.method("RedirectInfo")
async def redirect_info(_peer: Peer, _params: Params) -> None:
    raise Invalid("not redirected")


@PINGER.method("Ping")
@PINGER.method("Stop")  # A connection needs no pings to stay open, so there is nothing to stop.
async def ping(peer: Peer, _params: Params) -> None:
    await peer.caller()


async def _login_result(peer: Peer, user_tag: str) -> Json:
    user, model_access = await peer.call(ShowUser()), ""
    if peer.model:
        try:
            model = await peer.call(ShowModel())
        except NotFound as error:  # At this code the client drops the model from its files.
            raise Coded("model not found", error.cause, cure=error.cure) from None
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
            "identity": user_tag,  # The client insists on its own spelling.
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
