"""A web server of files on loopback, with ranges, and with faults that a test plans."""

import contextlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        wanted = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(wanted[1]) if wanted and server.serves_ranges else 0
        server.asked.append((self.path, start))
        fault = next(server.faults.get(path, iter(())), None)
        if fault == "empty":
            return
        if isinstance(fault, tuple):
            self._head(*fault)
        elif (body := server.files.get(path)) is None:
            self._head(404, {})
        elif start >= len(body) > 0:
            self._head(416, {})
        else:
            self._head(206 if start else 200, {"Content-Length": len(body) - start})
            self._body(body[start:], fault)

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in {"Content-Length": 0, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _body(self, body, fault):
        half = len(body) // 2
        with contextlib.suppress(OSError):
            self.wfile.write(body[:half])
            if fault == "stall":
                self.server.go_on.wait()
            if fault != "cut":
                self.wfile.write(body[half:])

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def file_server():
    """Serves `files` by path, and notes in `asked` each path with the first byte that was wanted.

    `faults` gives a path an iterator, with one item for each request: "empty", "cut" (halfway),
    "stall" (halfway, until `go_on` is set), or a status with its headers.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.faults, server.asked = {}, {}, []
        server.serves_ranges, server.go_on = True, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.go_on.set()
            server.shutdown()
