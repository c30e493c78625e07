"""A proxy in front of LXD's socket, for a test to step in before or after any request.

`before(request)` and `after(request)` run in the proxy's threads. Each may return `HANG_UP`, or
a whole reply such as `refusal("…")`, to take the place of LXD's answer.
"""

import contextlib
import json
import socketserver
import tempfile
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import httpx

HANG_UP = (0, b"")


def refusal(words, code=500):
    return code, json.dumps({"type": "error", "error": words, "error_code": code}).encode()


def answer(metadata):
    return 200, json.dumps({"type": "sync", "metadata": metadata}).encode()


@dataclass(frozen=True)
class Request:
    method: str
    url: httpx.URL
    body: dict

    @property
    def step(self):
        """create, start, stop, delete or wait; None for a question."""
        if self.url.path.endswith("/wait"):
            return "wait"
        return {"POST": "create", "DELETE": "delete"}.get(self.method, self.body.get("action"))


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, httpx.URL(self.path), json.loads(content or "{}"))
        reply = self.server.before(request)
        if reply is None:
            real = self.server.lxd.request(self.command, self.path, content=content)
            reply = self.server.after(request) or (real.status_code, real.content)
        if reply != HANG_UP:
            with contextlib.suppress(ConnectionError):  # The caller may have been killed.
                self.send_response_only(reply[0])
                self.send_header("Content-Length", str(len(reply[1])))
                self.end_headers()
                self.wfile.write(reply[1])

    do_GET = do_POST = do_PUT = do_DELETE = relay


class LxdProxy(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 64

    def __init__(self, folder, lxd):
        super().__init__(str(folder / "unix.socket"), _Relay)
        self.folder = folder  # an LXD_DIR
        self.lxd = lxd
        self.stand_aside()

    def stand_aside(self):
        self.before = self.after = lambda request: None


@contextlib.contextmanager
def lxd_proxy(server):
    transport = httpx.HTTPTransport(uds=str(server.socket))
    with (
        tempfile.TemporaryDirectory() as folder,
        httpx.Client(base_url="http://lxd", transport=transport, timeout=120) as lxd,
        LxdProxy(Path(folder), lxd) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
