"""The controller's dashboard on a loopback port, relayed over TLS with the controller's CA pinned.

Anyone on this host can reach the port, so it gives nothing that the controller would not give
them. Only a browser that brings a ticket is lent the client's login, which it never sees.
"""

import re
import ssl
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from grigri.cli.dashboard.reconnecting import reconnecting_page
from grigri.cli.dashboard.tickets import Tickets, basic
from grigri.client.config.files import ClientFiles, secret_of
from grigri.domain.errors import Unavailable
from grigri.wire.connection import SERVER_NAME
from grigri.wire.paths import MAX_QUESTION_BYTES, PAGE, QUESTION
from grigri.wire.requests import MAX_WAIT

_ADDRESS = "127.0.0.1"
_TIMEOUT = httpx.Timeout(MAX_WAIT + 10, connect=2)
_NOT_RELAYED = ("connection", "content-length", "date", "server", "transfer-encoding")
# No ".." and no escape, by which a path could lead out of the dashboard.
_PLAIN_PATH = re.compile(r"[a-z/-]+(\.[a-z]+)?")


class Relay(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, files: ClientFiles, controller: str, port: int) -> None:
        details, account = files.controller(controller), files.account(controller)
        self.tickets = Tickets(account["user"])
        self._login = basic(account["user"], secret_of(account))
        self._addresses: list[str] = list(details["api-endpoints"])
        pinned = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        pinned.load_verify_locations(cadata=details["ca-cert"])
        self._http = httpx.Client(verify=pinned, trust_env=False, timeout=_TIMEOUT)
        try:
            super().__init__((_ADDRESS, port), _Exchange)
        except OSError as error:
            cause = f"cannot listen on port {port}: {str(error.strerror).lower()}"
            raise Unavailable(cause, cure="choose another with --port") from None

    @property
    def url(self) -> str:
        return f"http://{_ADDRESS}:{self.server_port}{PAGE}"

    def server_close(self) -> None:
        super().server_close()
        self._http.close()

    def answer(self, method: str, path: str, credential: str, body: bytes) -> httpx.Response:
        if not path.startswith(PAGE):
            return httpx.Response(307, headers={"Location": PAGE})
        if path == f"{QUESTION}redeem":
            if login := self.tickets.redeem(body.decode(errors="replace")):
                return httpx.Response(200, json=login)
            return _refusal(401, "this link has been used or has expired", "log in")
        if not self.tickets.admits(credential):
            return self._forward(method, path, credential, body)
        if path == f"{QUESTION}log-out":
            self.tickets.dismiss(credential)
            return httpx.Response(200, json={})
        if path == f"{QUESTION}log-in":  # It would give a session that outlives the relay.
            return _refusal(403, "a session begins with a password", "log in")
        return self._forward(method, path, self._login, body)

    def _forward(self, method: str, path: str, credential: str, body: bytes) -> httpx.Response:
        for address in self._addresses:
            try:
                return self._http.request(
                    method,
                    f"https://{address}{path}",
                    content=body,
                    headers={"Authorization": credential} if credential else {},
                    extensions={"sni_hostname": SERVER_NAME},
                )
            except httpx.TransportError:
                self._addresses = sorted(self._addresses, key=address.__eq__)
        if path in (PAGE, f"{PAGE}index.html"):
            return reconnecting_page()
        return _refusal(503, "cannot reach the controller", "'grigri status' says more")


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120
    server: Relay

    def handle(self) -> None:
        with suppress(ConnectionError):  # A page drops the questions that it no longer has.
            super().handle()

    def do_GET(self) -> None:
        if refusal := self._check_request():
            self.close_connection = True
            self._send(refusal)
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        credential = self.headers.get("Authorization", "")
        self._send(self.server.answer(self.command, self.path, credential, body))

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """The terminal is not an access log."""

    def _check_request(self) -> httpx.Response | None:
        headers = {key.lower(): value for key, value in self.headers.items()}
        host, length = headers.get("host", ""), headers.get("content-length", "0")
        # Any port will do, as an SSH tunnel may change it. Another name is DNS rebinding.
        is_ours = host.partition(":")[0] in (_ADDRESS, "localhost")
        if not is_ours or headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal(403, "the request is from another site", f"open {self.server.url}")
        if not (_PLAIN_PATH.fullmatch(self.path) and headers.get("authorization", "").isascii()):
            return _refusal(400, "the dashboard has no such address", f"open {self.server.url}")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_QUESTION_BYTES):
            return _refusal(400, "the request is past the limit of 1 MiB", "send less")
        return None

    def _send(self, response: httpx.Response) -> None:
        self.send_response(response.status_code)
        for name, value in response.headers.items():
            if name not in _NOT_RELAYED:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(response.content)))
        self.end_headers()
        self.wfile.write(response.content)


def _refusal(status: int, cause: str, cure: str) -> httpx.Response:
    return httpx.Response(status, json={"error": {"cause": cause, "cure": cure}})
