"""The example charms' servers, run as systemd would run them."""

import http.client
import json
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from grigri.charms.source import read_charm

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def serve():
    def serve(charm, **settings):
        port = free_port()
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "settings").write_text(json.dumps({"port": port, **settings}))
        systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind(str(folder / "notify"))
        systemd.settimeout(30)
        command = [sys.executable, EXAMPLES / charm / "src/server.py", folder / "settings"]
        server = subprocess.Popen(command, env={"NOTIFY_SOCKET": str(folder / "notify")})
        stack.enter_context(server)
        stack.callback(server.kill)
        assert systemd.recv(64) == b"READY=1"
        return port

    with ExitStack() as stack:
        yield serve


def fetch(port):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/")
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_the_examples_can_be_related():
    website = read_charm(EXAMPLES / "web").endpoints["website"]
    backend = read_charm(EXAMPLES / "proxy").endpoints["backend"]
    assert (website.role, backend.role) == ("provider", "requirer")
    assert website.interface == backend.interface == "http"


def test_the_proxy_takes_turns_and_skips_a_dead_backend(serve):
    ports = [serve("web", greeting="Olá", unit=f"web/{n}") for n in range(2)]
    proxy = serve("proxy", backends=[["127.0.0.1", port] for port in (*ports, free_port())])
    assert [fetch(proxy) for _ in range(3)] == [(200, f"Olá from web/{n}\n") for n in (0, 1, 0)]


def test_the_proxy_says_when_no_backend_answers(serve):
    proxy = serve("proxy", backends=[["127.0.0.1", free_port()]])
    assert fetch(proxy) == (502, "no backend answers\n")
