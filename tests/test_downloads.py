"""Retries, resumption and proxies, against servers on loopback."""

import itertools
import os
import socket
import socketserver
import threading

import pytest

from grigri import downloads
from grigri.domain.errors import Invalid, NotFound, Unavailable
from tests.support.file_server import file_server

BODY = bytes(range(256)) * 4


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(downloads.time, "sleep", (taken := []).append)
    return taken


@pytest.fixture
def server(monkeypatch, pauses):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with file_server() as server:
        server.files["/f"] = BODY
        yield server


def get(server, path="/f"):
    return downloads.request("GET", server.url + path, most_bytes=2000)


def save(server, file, path="/f", most_bytes=2000):
    seen = []
    downloads.download(
        server.url + path, file, most_bytes=most_bytes, advanced=lambda *now: seen.append(now)
    )
    return seen


@pytest.mark.parametrize("fault", ["empty", "cut", (429, {}), (502, {}), (503, {})])
@pytest.mark.slow
def test_a_transient_failure_is_retried(server, fault):
    server.faults["/f"] = iter([fault, fault])
    assert get(server) == (200, BODY)


def test_retries_are_bounded_and_the_last_cause_is_given(server, pauses):
    server.faults["/f"] = itertools.repeat((503, {}))
    with pytest.raises(Unavailable, match="/f answered HTTP 503, in 4 attempts; try again later"):
        get(server)
    assert tuple(pauses) == downloads.RETRY_DELAYS


def test_retry_after_is_honoured_up_to_a_minute(server, pauses):
    server.faults["/f"] = iter([(429, {"Retry-After": 7}), (429, {"Retry-After": 600})])
    with pytest.raises(Unavailable, match="HTTP 429; it asks you to wait 600 s"):
        get(server)
    assert pauses == [7]


def test_a_missing_file_is_asked_for_once(server, tmp_path):
    with pytest.raises(NotFound, match="/missing answered HTTP 404"):
        save(server, tmp_path / "f", "/missing?token=secret")
    assert len(server.asked) == 1


def test_a_download_resumes_for_as_long_as_it_gets_further(server, tmp_path):
    server.faults["/f"] = iter(["cut"] * 6)
    assert save(server, tmp_path / "f")[-1] == (1024, 1024)
    assert (tmp_path / "f").read_bytes() == BODY
    assert [start for _, start in server.asked] == [0, 512, 768, 896, 960, 992, 1008]


@pytest.mark.parametrize("serves_ranges", [True, False])
@pytest.mark.parametrize("held", [100, 1024])
def test_a_download_completes_what_an_earlier_one_left(server, tmp_path, held, serves_ranges):
    server.serves_ranges = serves_ranges
    (tmp_path / "f").write_bytes(BODY[:held])
    save(server, tmp_path / "f")
    assert (tmp_path / "f").read_bytes() == BODY


def test_a_server_without_ranges_that_always_breaks_off_is_given_up(server, tmp_path):
    server.serves_ranges, server.faults["/f"] = False, itertools.repeat("cut")
    with pytest.raises(Unavailable, match="broke off its reply"):
        save(server, tmp_path / "f")


def test_a_file_past_the_limit_is_refused(server, tmp_path):
    with pytest.raises(Invalid, match="larger than 1,000 bytes"):
        save(server, tmp_path / "f", most_bytes=1000)


@pytest.fixture
def socks(server):
    """A SOCKS 5 proxy (RFC 1928) that takes every connection to the file server."""

    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(64)
            self.request.sendall(proxy.greeting)
            if self.request.recv(300):
                proxy.used = True
                self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
                with socket.create_connection(server.server_address) as onward:
                    onward.sendall(self.request.recv(4096))
                    while data := onward.recv(4096):
                        self.request.sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.greeting, proxy.used = b"\x05\x00", False
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        yield proxy
        proxy.shutdown()


def test_a_socks_proxy_is_used_and_named_when_it_fails(server, socks, monkeypatch):
    place = f"127.0.0.1:{socks.server_address[1]}"
    monkeypatch.setenv("ALL_PROXY", f"socks5://{place}")
    assert get(server) == (200, BODY) and socks.used
    socks.greeting = b"HTTP/1.1 400"
    with pytest.raises(Unavailable, match=f"through the proxy socks5://{place}.*all_proxy"):
        get(server)


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(server, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://me:secret@127.0.0.1:9")
    with pytest.raises(Unavailable, match=r"through the proxy 127.0.0.1:9: .*check \$http_proxy"):
        get(server)
    monkeypatch.setenv("http_proxy", "gopher://me:secret@127.0.0.1:9")
    with pytest.raises(Invalid, match="write a proxy as http://HOST:PORT or socks5://"):
        get(server)
