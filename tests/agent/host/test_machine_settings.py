"""The model's proxies and mirror, on a folder that stands for a machine's root."""

import base64
import json
import subprocess
import threading
from contextlib import chdir, contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import TCPServer, UnixStreamServer
from types import SimpleNamespace

import pytest

from grigri.agent.host.machine_settings import apply_settings
from grigri.agent.layout import Layout

PROXY = "http://me:hunter2@proxy.test:3128"
ASSERTIONS = "type: store\nstore: near\n"
SET = "PUT /v2/snaps/system/conf"


@pytest.fixture
def machine(tmp_path):
    def apply(config):
        services = SimpleNamespace(layout=Layout(Path(), "0"), log=lambda _, text: log.append(text))
        apply_settings(services, SimpleNamespace(model=SimpleNamespace(config=config)), None)
        return {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}

    log = []
    with chdir(tmp_path):  # a socket's path must be short
        yield SimpleNamespace(apply=apply, log=log)


class Scripted(BaseHTTPRequestHandler):
    """Records each request, and gives the server's next reply."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        sent = json.loads(body) if self.command == "PUT" else body or self.headers["Authorization"]
        self.server.seen.append((f"{self.command} {self.path}", sent))
        status, text = self.server.replies.pop(0)
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_PUT = answer


@contextmanager
def scripted(kind, address):
    with kind(address, Scripted) as server:
        server.seen, server.replies = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def reply(status, result=None, **more):
    kind = {200: "sync", 202: "async"}.get(status, "error")
    return status, json.dumps({"type": kind, "status-code": status, "result": result, **more})


ACCEPTED, DONE = reply(202, change="7"), reply(200, {"ready": True, "status": "Done"})


@pytest.fixture
def snapd(machine):
    """A stand-in for snapd's socket."""
    Path("run").mkdir()
    Path("usr/bin").mkdir(parents=True)
    Path("usr/bin/snap").touch()
    with scripted(UnixStreamServer, "run/snapd.socket") as server:
        yield server


def test_settings_are_applied_and_then_undone(machine):
    Path("etc/apt").mkdir(parents=True)
    Path("etc/apt/sources.list").write_text("deb http://main.test/os stable main\n")
    plain = machine.apply({})
    files = machine.apply({"http-proxy": "proxy.test:3128", "apt-mirror": "http://near.test/os"})
    assert "export http_proxy=proxy.test:3128\n" in files["juju-proxy.conf"]
    assert 'Proxy "http://proxy.test:3128";' in files["95-juju-proxy-settings"]
    assert files["sources.list"] == "deb http://near.test/os stable main\n"
    assert machine.apply({}) == plain
    assert machine.log == []


def test_an_agent_that_starts_keeps_needrestart_away_from_itself(machine):
    machine.apply({})
    ask = 'do "./etc/needrestart/conf.d/grigri.conf"; print %{$nrconf{override_rc}}'
    assert subprocess.check_output(["perl", "-e", ask], text=True) == "(?^:^(jujud|grigri)-)0"


def test_a_shell_reads_a_proxy_as_text(machine):
    machine.apply({"https-proxy": (url := "http://me:a $b'c@proxy.test")})
    script = '. etc/juju-proxy.conf; printf %s "$HTTPS_PROXY"'
    assert subprocess.check_output(["sh", "-c", script], text=True) == url


@pytest.mark.parametrize(
    ("key", "exempt"),
    [("http-proxy", "old"), ("juju-http-proxy", "new"), ("apt-http-proxy", "new")],
)
def test_apt_takes_no_proxy_only_beside_a_legacy_proxy(machine, key, exempt):
    files = machine.apply({key: PROXY, "no-proxy": "old", "juju-no-proxy": "new"})
    lines = files["95-juju-proxy-settings"].splitlines()
    assert lines[-1] == f'Acquire::http::Proxy::"{exempt}" "DIRECT";'


def test_a_busy_snapd_gets_a_proxy_once_and_loses_only_that(machine, snapd):
    doing = reply(200, {"ready": False, "status": "Doing"})
    snapd.replies += [reply(409, {"message": "busy"}), ACCEPTED, doing, DONE, ACCEPTED, DONE]
    for config in ({"snap-http-proxy": PROXY}, {"snap-http-proxy": PROXY}, {}, {}):
        machine.apply(config)
    on, off = (SET, {"proxy.http": PROXY}), (SET, {"proxy.http": None})
    look = ("GET /v2/changes/7", None)
    assert (snapd.seen, machine.log) == ([on, on, look, look, off, look], [])


@pytest.mark.parametrize(
    "replies",
    [
        [reply(400, {"message": f"bad {PROXY}"})],
        [ACCEPTED, reply(200, {"ready": True, "status": "Error", "err": f"bad\n{PROXY}"})],
    ],
    ids=["request", "change"],
)
def test_a_refusal_is_logged_without_the_password_and_tried_again(machine, snapd, replies):
    snapd.replies += [*replies, ACCEPTED, DONE]
    for _ in range(2):
        machine.apply({"snap-https-proxy": PROXY})
    assert machine.log == ["cannot set up snapd: bad http://***@proxy.test:3128"]
    assert snapd.replies == []


def test_a_store_proxy_is_acknowledged_before_it_is_chosen(machine, snapd):
    snapd.replies += [reply(200), ACCEPTED, DONE]
    with scripted(TCPServer, ("127.0.0.1", 0)) as store:
        store.replies.append((200, ASSERTIONS))
        url = f"http://me:a%2Fb@127.0.0.1:{store.server_address[1]}/"
        machine.apply({"snap-store-proxy-url": url, "snap-store-proxy": "overridden"})
    login = base64.b64encode(b"me:a/b").decode()
    assert store.seen == [("GET /v2/auth/store/assertions", f"Basic {login}")]
    assert snapd.seen[:2] == [("POST /v2/assertions", ASSERTIONS), (SET, {"proxy.store": "near"})]


def test_a_snapd_that_is_not_listening_is_a_warning(machine, snapd):
    Path("run/snapd.socket").unlink()
    machine.apply({"snap-http-proxy": PROXY})
    assert machine.log == ["cannot set up snapd: run/snapd.socket: No such file or directory"]
