"""How Juju's client comes by a session: /register, and the discharge of a macaroon under /auth.

Nothing is kept between the steps, so any node may answer each.
"""

import time
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import Route

from grigri.controller.api.bodies import (
    MAX_ANONYMOUS_BYTES,
    json_response,
    parse_body,
    read_body,
    status_of,
)
from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import Anonymous
from grigri.controller.juju_api.faults import fault
from grigri.controller.juju_api.peer import Peer, user_name
from grigri.domain.documents import Json
from grigri.domain.errors import GrigriError
from grigri.wire import macaroons
from grigri.wire.connection import SESSION_PREFIX
from grigri.wire.models import ShowController
from grigri.wire.users import (
    SESSION_SECONDS,
    LogIn,
    Register,
    ShowAuthority,
    new_token,
    spent_invitation,
)

_Step = Callable[[Service, HttpRequest], Awaitable[Response]]

_METHOD = "juju_userpass"
_AUTH, _COOKIE = "/auth", "session"


class _Registration(msgspec.Struct):
    user: str
    nonce: bytes
    ciphertext: bytes = msgspec.field(name="cipher-text")


class _NewPassword(msgspec.Struct):
    password: str


class _Credentials(msgspec.Struct):
    user: str
    password: str


class _Form(msgspec.Struct):
    form: _Credentials


def login_routes(service: Service) -> list[Route]:
    steps = {"/register": _register, "/auth/discharge": _discharge, "/auth/form": _check_password}
    return [
        Route(path, partial(_answer, service, step), methods=["POST"])
        for path, step in steps.items()
    ]


async def _answer(service: Service, step: _Step, http: HttpRequest) -> Response:
    try:
        return await step(service, http)
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception as error:
        status, told = status_of(error) if isinstance(error, GrigriError) else 500, fault(error)
        # The client reads a refusal under "error" when it registers, and otherwise at the top.
        body = {"error": told, "Code": told["code"], "Message": told["message"]}
        return json_response(body, status)


async def _register(service: Service, http: HttpRequest) -> Response:
    """The client cannot yet verify TLS, so both sides encrypt with the invitation's token."""
    request = parse_body(await read_body(http, MAX_ANONYMOUS_BYTES), _Registration, "registration")
    user, session = user_name(request.user), new_token(SESSION_PREFIX)
    invitation = await service.authenticator.invitation_of(user)
    try:
        box = SecretBox(invitation.encode())
        opened = box.decrypt(request.ciphertext, request.nonce)
    except CryptoError:
        raise spent_invitation() from None
    password = parse_body(opened, _NewPassword, "registration").password
    await service.call(Anonymous(), Register(user, invitation, password, session))
    await (peer := Peer(service, "")).log_in(request.user, session)
    identity = {
        "controller-uuid": (await peer.call(ShowController())).uuid,
        "ca-cert": (await peer.call(ShowAuthority(user))).ca_cert,
    }
    sealed = box.encrypt(msgspec.json.encode(identity))
    return _with_session({"nonce": bytes(sealed.nonce), "cipher-text": sealed.ciphertext}, session)


async def _discharge(_service: Service, http: HttpRequest) -> Response:
    """It only wraps the caller's own token, which is checked wherever it is used."""
    if session := http.cookies.get(_COOKIE):
        macaroon = macaroons.discharge(session, expires=time.time() + SESSION_SECONDS)
        response = json_response({"Macaroon": macaroon})
        response.delete_cookie(_COOKIE, path=_AUTH)
        return response
    refusal = {
        "Code": "interaction required",
        "Message": "a password is needed",
        "Info": {"InteractionMethods": {_METHOD: {"url": "/auth/form"}}},
    }
    return json_response(refusal, 401)


async def _check_password(service: Service, http: HttpRequest) -> Response:
    given = parse_body(await read_body(http, MAX_ANONYMOUS_BYTES), _Form, "login form").form
    peer, session = Peer(service, ""), new_token(SESSION_PREFIX)
    await peer.log_in(f"user-{given.user}", given.password)
    await peer.call(LogIn(session))
    # The client puts this token in a URL, which it prints with any error. So it is no secret.
    return _with_session({"token": {"kind": _METHOD, "value": b"in-cookie"}}, session)


def _with_session(reply: Json, session: str) -> Response:
    """The cookie lasts until the discharge that follows, and the client does not save it."""
    response = json_response(reply)
    response.set_cookie(_COOKIE, session, path=_AUTH, secure=True, httponly=True)
    return response
