"""A connection with several addresses, on real sockets that answer, hang up or stay silent."""

import contextlib
import socket
import threading

import pytest

from grigri.domain.errors import Interrupted
from grigri.wire.connection import Connection, Unreachable

ANSWER = b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\ntrue"


@pytest.fixture
def listen(tmp_path):
    """Gives the address of a socket, which takes connections whether or not anyone serves it."""
    with contextlib.ExitStack() as stack:

        def make(name, serve=None):
            server = stack.enter_context(socket.socket(socket.AF_UNIX))
            with contextlib.chdir(tmp_path):
                server.bind(name)
            server.listen()
            if serve:
                threading.Thread(target=serve, args=(server,), daemon=True).start()
            return f"unix:{tmp_path / name}"

        yield make


def answer(server):
    with server.accept()[0] as peer:
        peer.recv(4096)
        peer.sendall(ANSWER)


def test_an_address_that_refuses_goes_to_the_end(listen, tmp_path):
    gone, good = f"unix:{tmp_path}/gone", listen("good", answer)
    with contextlib.closing(Connection([gone, good])) as connection:
        assert connection.post("/") is True
        assert connection.addresses == [good, gone]


def test_a_paused_node_is_left_and_the_caller_decides_whether_to_ask_again(listen):
    addresses = [listen("paused"), listen("good", answer)]
    first, second = Connection(addresses), Connection(addresses)
    first.failover_timeout = 0.05
    with pytest.raises(Interrupted, match="fallen silent"):
        first.post("/")
    with contextlib.closing(second):
        assert second.post("/") is True


@pytest.mark.slow
def test_a_node_that_is_only_slow_is_waited_for(listen):
    def answer_once_probed(server):
        with server.accept()[0] as asker:
            asker.recv(4096)
            answer(server)
            asker.sendall(ANSWER)

    addresses = [listen("slow", answer_once_probed), listen("other")]
    with contextlib.closing(Connection(addresses)) as connection:
        assert connection.post("/") is True


def test_every_address_is_named_when_none_answers(tmp_path):
    with pytest.raises(Unreachable, match=r"/a: no such file.*/b: no such file"):
        Connection([f"unix:{tmp_path}/a", f"unix:{tmp_path}/b"]).post("/")
