"""Which local ports `port-forward` is asked for, and which it takes."""

import socket
from contextlib import ExitStack

import pytest

from grigri.client.port_forwarding import listen
from grigri.domain.errors import Conflict, Invalid
from grigri.domain.ports import PortForward, parse_forwards


def test_a_port_may_have_a_local_one_or_ask_for_any():
    pairs = [(80, 80), (8080, 80), (0, 80), (0, 65535)]
    assert parse_forwards(["80", "8080:80", ":80", "0:65535"]) == [PortForward(*p) for p in pairs]


@pytest.mark.parametrize(
    "words", ["0", "80:", "65536", "65536:80", "http", "1:2:3", "٨٠", "80 80:81"]
)
def test_anything_else_is_refused(words):
    with pytest.raises(Invalid):
        parse_forwards(words.split())


def test_localhost_is_loopback_alone_with_one_port_for_each_forward():
    with ExitStack() as stack:
        listeners = listen(stack, ["localhost", "127.0.0.1"], [PortForward(0, 80)])
        hosts, ports = zip(*(each.getsockname()[:2] for each in listeners), strict=True)
    assert hosts in (("127.0.0.1",), ("127.0.0.1", "::1"))
    assert len(set(ports)) == 1


def test_a_port_in_use_leaves_no_other_listening():
    with socket.create_server(("127.0.0.2", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(Conflict, match=f"127.0.0.2:{port}: address"), ExitStack() as stack:
            listen(stack, ["127.0.0.3", "127.0.0.2"], [PortForward(port, 80)])
    socket.create_server(("127.0.0.3", port)).close()
