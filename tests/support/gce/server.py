"""The stand-in's HTTP side: authentication, the discovery document's checks, and faults."""

import contextlib
import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from grigri.domain.cloud import CloudSpec
from tests.support.gce import discovery, oauth
from tests.support.gce.compute import Compute
from tests.support.gce.offerings import REGION
from tests.support.gce.refusal import Refusal

LOST = "the service acts, and its reply is lost"
SILENT = "the service acts, and says nothing until the client gives up"


class Service(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, guests, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self._host = "https://localhost" if tls else "http://127.0.0.1"
        self.compute = Compute(guests)
        self.tokens = set()
        self.calls = []  # each one's method, such as "disks.insert"
        self.faults = defaultdict(list)  # by method, for its next calls: a Refusal, LOST or SILENT
        self.breaches = []
        self.lock = threading.Lock()

    @property
    def url(self):
        return f"{self._host}:{self.server_port}"

    @property
    def spec(self):
        credential = {"auth-type": "jsonfile", "file": json.dumps(oauth.key_file())}
        return CloudSpec("google", "gce", REGION, self.url, credential=credential)

    def respond(self, verb, target, headers, content):
        """A status and a reply, or a fault in the reply's place."""
        if (verb, target) == ("POST", "/token"):
            return oauth.grant(content, self.tokens)
        try:
            if headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
                raise Refusal(401, "authError", "Invalid Credentials")
            return 200, self._call(discovery.read_request(verb, target, content))
        except discovery.Breach as breach:
            self.breaches.append(str(breach))
            return 400, Refusal(400, "invalid", str(breach)).as_reply()
        except Refusal as refusal:
            return refusal.status, refusal.as_reply()

    def _call(self, call):
        self.calls.append(call.name)
        fault = self.faults[call.name].pop(0) if self.faults[call.name] else None
        if isinstance(fault, Refusal):
            raise fault
        reply = self.compute.answer(call)
        discovery.check_reply(call, reply)
        return fault or reply


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.lock:
            status, reply = self.server.respond(self.command, self.path, self.headers, content)
            data = json.dumps(reply).encode()
        with contextlib.suppress(ConnectionError):
            if reply is SILENT:
                self.rfile.read()
            elif reply is not LOST:
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

    do_GET = do_POST = do_DELETE = do_PUT = do_PATCH = serve

    def log_message(self, *_):
        pass
