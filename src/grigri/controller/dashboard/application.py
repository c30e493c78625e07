"""The dashboard over HTTP: the page's files for anyone, and its questions for users.

There is no cookie. The page keeps its session in its own origin's storage and sends it in a
header, so neither another site nor another port of this host can have a browser act as the user.
"""

from importlib.resources import files
from typing import get_type_hints

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route, Router

from grigri.controller.api.bodies import Endpoint, json_response, parse_body, read_body, response_of
from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import BadCredentials, UserCaller
from grigri.controller.dashboard.queries import QUERIES, Visitor
from grigri.domain.errors import NotFound, Unauthenticated, quoted
from grigri.wire.paths import MAX_QUESTION_BYTES, PAGE, QUESTION

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_MEDIA = {"css": "text/css", "html": "text/html", "js": "text/javascript", "svg": "image/svg+xml"}


def application(service: Service) -> Router:
    page = {each.name: each.read_bytes() for each in files(__package__).joinpath("page").iterdir()}

    async def file(http: Request) -> Response:
        name = http.path_params["name"] or "index.html"
        if name not in page:
            raise NotFound(f"the dashboard has no file {quoted(name)}")
        return Response(page[name], media_type=_MEDIA[name.rpartition(".")[2]])

    async def question(http: Request) -> Response:
        try:
            return await answered(http)
        except BadCredentials:
            if http.path_params["name"] == "log-in":
                raise
            raise Unauthenticated("your session has ended", cure="log in again") from None

    async def answered(http: Request) -> Response:
        caller = await service.authenticator.caller(http.headers.get("authorization", ""))
        if not isinstance(caller, UserCaller):
            raise Unauthenticated("the dashboard is for users", cure="log in")
        if (answer := QUERIES.get(name := http.path_params["name"])) is None:
            raise NotFound(f"the dashboard has no question {quoted(name)}")
        body = await read_body(http, MAX_QUESTION_BYTES)
        asked = parse_body(body, get_type_hints(answer)["asked"], "question")
        return json_response(await answer(Visitor(service, caller), asked))

    routes = [
        Route(PAGE.rstrip("/"), lambda _http: RedirectResponse(PAGE)),
        Route(QUESTION + "{name}", _guarded(question), methods=["POST"]),
        Route(PAGE + "{name:path}", _guarded(file)),
    ]
    return Router(routes, redirect_slashes=False)


def _guarded(handler: Endpoint) -> Endpoint:
    async def endpoint(http: Request) -> Response:
        response = await response_of(handler, http)
        response.headers.update(_HEADERS)
        return response

    return endpoint
