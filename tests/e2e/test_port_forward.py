"""port-forward to a local machine. The tests of other clouds, and of several nodes, have theirs."""

import random
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pytest

from grigri.wire.tunnel import MAX_TUNNELS
from tests.support.port_forwards import forwarding, start_echo
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

ON_LOOPBACK, ON_ADDRESS, CLOSED = 7001, 7002, 7003


@pytest.fixture(scope="module")
def cli(shared_model, tmp_path_factory):
    shared_model("deploy", write_shell_charm(tmp_path_factory.mktemp("demo")))
    shared_model.wait()
    return shared_model


@pytest.fixture(scope="module")
def signature(cli):
    start_echo(cli, "0", ON_ADDRESS, cli.unit("demo/0")["public-address"])
    return start_echo(cli, "0", ON_LOOPBACK).encode()


def connect(forward, port=ON_LOOPBACK):
    return socket.create_connection(("127.0.0.1", forward.ports[port]), 60)


def exchange(sock, data=b""):
    """Send, half-close, and read to the end."""
    with sock, ThreadPoolExecutor(1) as pool, sock.makefile("rb") as stream:
        reply = pool.submit(stream.read)
        sock.sendall(data)
        sock.shutdown(socket.SHUT_WR)
        return reply.result()


def agent_memory_mb(cli):
    agent = "$(systemctl show --value -p MainPID jujud-machine-0)"
    return int(cli.shell("0", f"grep RssAnon /proc/{agent}/status").split()[1]) >> 10


def test_a_service_is_reached_wherever_it_listens_and_a_refusal_costs_one_connection(
    cli, signature
):
    with forwarding(cli, "demo/leader", ON_LOOPBACK, ON_ADDRESS, CLOSED) as forward:
        with connect(forward, CLOSED) as refused, pytest.raises(ConnectionResetError):
            refused.recv(1)
        assert forward.next_complaint() == (
            f"WARNING cannot connect to port {CLOSED} of demo/0: connection refused\n"
        )
        for port in (ON_LOOPBACK, ON_ADDRESS):
            assert exchange(connect(forward, port), b"hello ") == b"hello " + signature


def test_connections_up_to_the_limit_are_kept_apart_and_one_more_is_refused(cli, signature):
    idle, size = agent_memory_mb(cli), 1 << 16
    with forwarding(cli, "demo/0", ON_LOOPBACK) as forward, ExitStack() as stack:
        socks = [stack.enter_context(connect(forward)) for _ in range(MAX_TUNNELS)]
        for number, sock in enumerate(socks):
            sock.sendall(bytes([number]) * size)
        for number, sock in enumerate(socks):
            with sock.makefile("rb") as stream:
                assert stream.read(size) == bytes([number]) * size
        with connect(forward):
            assert f"limit of {MAX_TUNNELS} connections" in forward.next_complaint()
        assert {exchange(sock) for sock in socks} == {signature}
    eventually(lambda: agent_memory_mb(cli) < idle + 12)


def test_a_connection_that_is_not_read_holds_up_no_other_and_is_reset_at_the_end(cli, signature):
    with forwarding(cli, "demo/0", ON_LOOPBACK, stop=signal.SIGTERM) as forward:
        stalled = connect(forward)
        stalled.settimeout(0.5)
        with pytest.raises(TimeoutError):  # Nothing on the way takes it all into memory.
            for _ in range(256):
                stalled.sendall(bytes(1 << 20))
        assert exchange(connect(forward)) == signature
    with stalled, pytest.raises(ConnectionResetError):
        while stalled.recv(1 << 20):
            pass
    with pytest.raises(ConnectionRefusedError):
        connect(forward)


def test_it_takes_write_access_for_each_connection(cli, signature, tmp_path):
    ops, model = replace(cli, data=tmp_path, model=None), f"admin/{cli.model}"
    string = re.search(r"grigri register (\S+)", cli("add-user", "forwarder"))[1]
    cli("grant", "forwarder", "read", model)
    ops("register", string, stdin="a password\na password\nwork\n")
    assert "needs write access" in ops.refused("port-forward", "demo/0", ":80")
    cli("grant", "forwarder", "write", model)
    with forwarding(ops, "demo/0", ON_LOOPBACK) as forward:
        data = random.Random(0).randbytes(32 << 20)  # This user's goes over TLS.
        assert exchange(connect(forward), data) == data + signature
        cli("revoke", "forwarder", "write", model)
        with connect(forward):
            assert re.match("ERROR .*needs write access", forward.next_complaint())
        assert forward.process.wait() == 1
    cli("remove-user", "forwarder", stdin="y\n")


def test_bad_input_is_one_error(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = cli.refused("port-forward", "demo/0", ":80", f"{port}:81")
    assert f"cannot listen on 127.0.0.1:{port}: address already in use; choose another" in said
    assert "not found" in cli.refused("port-forward", "demo/7", "80")
    assert "is not an IP address" in cli.refused("port-forward", "--address=web", "demo/0", "80")
