"""The stand-in's HTTP side: OAuth 1, forms, and the places where a test can step in."""

import contextlib
import email
import email.policy
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from grigri.domain.cloud import CloudSpec
from tests.support.maas.nodes import Refusal
from tests.support.maas.region import ADMIN, Region
from tests.support.maas.routes import ROOT, description, route

KEY = "ourconsumer:ourtoken:oursecret"
OTHER_KEY = "theirconsumer:theirtoken:theirsecret"
ADMIN_KEY = "adminconsumer:admintoken:adminsecret"

_USERS = {KEY: "grigri", OTHER_KEY: "other", ADMIN_KEY: ADMIN}
_CLOCK_SKEW = 300


class HangUp(Exception):
    """Close the connection without a reply."""


class Maas(Region):
    """`before` and `after` map an operation's name to a function, which may raise HangUp or a
    Refusal. It is given another that performs the request, for a test to make it land late."""

    def __init__(self, origin, guests):
        super().__init__(guests)
        self.origin, self.endpoint = origin, f"{origin}/MAAS"
        credential = {"auth-type": "oauth1", "maas-oauth": KEY}
        self.spec = CloudSpec("metal", "maas", endpoint=self.endpoint, credential=credential)
        self.before, self.after = {}, {}
        self._lock = threading.Lock()
        self._nonces = set()

    def answer(self, method, path, authorization, form):
        if path == f"{ROOT}describe/":
            return description(self.origin)
        name, system_id = route(method, path, form.pop("op", [None])[0])
        user = None if name == "version" else self._authenticate(authorization)

        def perform():
            with self._lock:
                nodes = [self._reach(user, method, system_id)] if system_id else []
                return getattr(self, name)(user, form, *nodes)

        if step_in := self.before.get(name):
            step_in(perform)
        reply = perform()
        if step_in := self.after.get(name):
            step_in(perform)
        return reply

    def _reach(self, user, method, system_id):
        node = next((node for node in self.nodes if node.system_id == system_id), None)
        if node is None:
            raise Refusal(404, "No Machine matches the given query.")
        if not self.is_visible(user, node) or (method == "POST" and node.locked):
            raise Refusal(403)
        return node

    def _authenticate(self, header):
        sent = {key: unquote(text) for key, text in re.findall(r'oauth_(\w+)="([^"]*)"', header)}
        needed = {"consumer_key", "token", "signature", "signature_method", "timestamp", "nonce"}
        if not header.startswith("OAuth ") or needed - sent.keys():
            raise Refusal(401, "Forbidden")
        holder = f"{sent['consumer_key']}:{sent['token']}:"
        key = next((key for key in _USERS if key.startswith(holder)), None)
        if key is None:
            raise Refusal(401, "Authorization Error: Invalid API key.")
        if abs(time.time() - int(sent["timestamp"])) > _CLOCK_SKEW:
            raise Refusal(401, "Authorization Error: 'Expired timestamp'")
        expected = f"&{key.removeprefix(holder)}"
        if (sent["signature_method"], sent["signature"]) != ("PLAINTEXT", expected):
            fault = f"Invalid signature. Expected signature base string: {expected}"
            raise Refusal(401, f"Authorization Error: {fault!r}")
        if sent["nonce"] in self._nonces:
            raise Refusal(401, f"Authorization Error: 'Nonce already used: {sent['nonce']}'")
        self._nonces.add(sent["nonce"])
        return _USERS[key]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        try:
            form = parse_qs(url.query, keep_blank_values=True) | self._posted()
            authorization = self.headers.get("Authorization", "")
            self._reply(200, self.server.maas.answer(self.command, url.path, authorization, form))
        except Refusal as refusal:
            self._reply(refusal.status, refusal.body)
        except HangUp:
            pass

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass

    def _posted(self):
        length = int(self.headers.get("Content-Length", 0))
        body, kind = self.rfile.read(length), self.headers.get("Content-Type", "")
        if len(body) < length:
            raise HangUp
        if kind == "application/x-www-form-urlencoded":
            return parse_qs(body.decode(), keep_blank_values=True)
        whole = f"Content-Type: {kind}\r\n\r\n".encode() + body
        form = {}
        for part in email.message_from_bytes(whole, policy=email.policy.HTTP).iter_parts():
            if name := part.get_param("name", header="Content-Disposition"):
                form.setdefault(name, []).append(part.get_payload(decode=True).decode())
        return form

    def _reply(self, status, body):
        plain = isinstance(body, str)
        content = (body if plain else json.dumps(body)).encode()
        with contextlib.suppress(ConnectionError):  # The client may have been killed.
            self.send_response(status)
            self.send_header("Content-Type", "text/plain" if plain else "application/json")
            if status == 301:
                self.send_header("Location", body + self.path)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)


@contextlib.contextmanager
def maas_stand_in(guests=None, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        host = "https://localhost" if tls else "http://127.0.0.1"
        server.maas = Maas(f"{host}:{server.server_port}", guests)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server.maas
        finally:
            server.shutdown()
            thread.join()
