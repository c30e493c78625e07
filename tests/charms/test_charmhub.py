"""The Charmhub client against a loopback stand-in."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from grigri.charms.charmhub import open_store
from grigri.cli.store_entries import look_up
from grigri.domain.bases import Base, Runtime
from grigri.domain.charm_urls import CharmUrl
from grigri.domain.errors import Invalid, Unavailable


class StandIn(BaseHTTPRequestHandler):
    def revision(self, version):
        url = f"http://127.0.0.1:{self.server.server_port}/file"
        return {
            "revision": int(version[:2]),
            "bases": [{"name": "ubuntu", "channel": version, "architecture": "all"}],
            "download": {
                "url": url,
                "size": 4,
                "hash-sha-256": hashlib.sha256(b"good").hexdigest(),
            },
        }

    def do_GET(self):
        if self.path == "/file":
            return self.answer(self.server.content)
        assert self.path.startswith("/v2/charms/info/db?fields=")
        channel = {"track": "latest", "risk": "stable"}
        releases = [{"channel": channel, "revision": self.revision(v)} for v in ("22.04", "24.04")]
        reply = {"name": "db", "type": "charm", "id": "1", "channel-map": releases}
        return self.answer(json.dumps(reply).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        [action] = body["actions"]
        assert (self.path, body["context"], action["name"]) == ("/v2/charms/refresh", [], "db")
        result = {"charm": self.revision(action["base"]["channel"])}
        self.answer(json.dumps({"results": [result]}).encode())

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)


def test_the_base_that_can_run_is_fetched_checked_and_cached(tmp_path):
    runtime = Runtime(Base("ubuntu", "22.04"), "3.10", "amd64")
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        store = open_store(f"http://127.0.0.1:{server.server_port}", tmp_path, print)
        entry = look_up(store, CharmUrl("db"), None, lambda _bases: runtime)
        assert (entry.origin.revision, entry.origin.channel) == (22, "latest/stable")
        server.content = b"evil"
        with pytest.raises(Invalid, match="does not match"):
            entry.fetch()
        server.content = b"good"
        entry.fetch()
        server.shutdown()
    assert entry.fetch().read_bytes() == b"good"
    with pytest.raises(Unavailable, match="cannot reach the store"):
        store.info("db")
