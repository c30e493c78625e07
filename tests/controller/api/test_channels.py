"""Agents' channels, between the real client and the real server."""

import asyncio
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest
import uvicorn
import uvloop

from grigri.agent.api.channel import Channel
from grigri.agent.api.client import ApiClient, Credential
from grigri.controller.api import channels, heartbeats
from grigri.controller.api.application import Api
from grigri.controller.api.service import Service
from grigri.controller.daemon.certificates import new_authority, new_server_identity
from grigri.controller.daemon.server import HttpConnection
from grigri.domain.errors import (
    Denied,
    Interrupted,
    Invalid,
    NotFound,
    Unauthenticated,
    Unavailable,
    Unsupported,
)
from grigri.domain.passwords import boot_password
from grigri.operations.agents.leadership import expire_leases
from grigri.store.database import sqlite_url
from grigri.store.records.machines import Heartbeat, Machine
from grigri.wire import paths
from grigri.wire.agent import Enrol, ReportRelease, Watch, agent_user
from grigri.wire.applications import SetConfig
from grigri.wire.codec import encode
from grigri.wire.connection import SERVER_NAME
from grigri.wire.frames import MAX_FRAMED_BYTES, MAX_OPEN_REQUESTS, PING, Frame, FrameReader
from grigri.wire.hooks import CommitHook, HookWrites, ReadState
from grigri.wire.machines import RemoveMachines
from grigri.wire.shared_socket import SharedSocket
from grigri.wire.why import Why
from tests.support.waiting import eventually
from tests.support.world import PLAIN, World

PASSWORD = "the first machine's own password"
BRIEF = 0.02


@pytest.fixture
def world(tmp_path):
    world = World(sqlite_url(tmp_path / "store.db"))
    world.deploy(PLAIN)
    world.settle()
    world.call(Enrol(PASSWORD), caller=world.agent("0").caller)
    yield world
    world.database.close()


@pytest.fixture
def accepted():
    return []


@pytest.fixture
def tls(tmp_path):
    """A server's context, and its authority's certificate."""
    ca_cert, ca_key = new_authority("uuid")
    (identity := tmp_path / "identity").write_text(new_server_identity(ca_cert, ca_key))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity)
    return context, ca_cert


@pytest.fixture
def api(world, accepted, tls, monkeypatch):
    """The client of machine 0."""
    context, ca_cert = tls
    monkeypatch.setattr(heartbeats, "GATHER_SECONDS", 0.001)
    stops = []

    class Counted(HttpConnection):
        def connection_made(self, transport):
            accepted.append(transport)
            super().connection_made(transport)

    async def serve(listener):
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        application = Api(Service(world.engine), owner_only=False).application()
        config = uvicorn.Config(application, log_config=None, lifespan="off", ws="none")
        state = uvicorn.server.ServerState()
        server = loop.create_server(lambda: Counted(config, state, {}), sock=listener, ssl=context)
        with closing(await server):
            stops.append(lambda: loop.call_soon_threadsafe(stop.set))
            await stop.wait()
        for transport in accepted:
            transport.abort()

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"127.0.0.1:{listener.getsockname()[1]}"
    thread = threading.Thread(target=uvloop.run, args=[serve(listener)])
    thread.start()
    (stop,) = eventually(lambda: stops)
    yield ApiClient(Credential("0", agent_user(world.uuid, "0"), PASSWORD, (address,), ca_cert))
    stop()
    thread.join()


def open_channel(api):
    return Channel(*api.connect(api.addresses).hand_over(paths.AGENT_CHANNEL))


class Watcher:
    def __init__(self, api):
        self.view = api.call(Watch())
        self._api = api

    def step(self):
        if news := self._api.watch(Watch.after(self.view, BRIEF)):
            self.view = news.after(self.view)
        return news


def last_heard(world):
    with world.engine.model(world.uuid) as model:
        return model.pluck(Heartbeat, lambda h: h.time, machine="0")


def test_all_of_an_agents_threads_share_the_connection_of_its_first_request(api, world, accepted):
    api.call(ReportRelease("0.0.0", ""))
    view = api.call(Watch())

    def ask(number):
        with pytest.raises(NotFound, match=f'"other/{number}"'):
            api.call(ReadState(f"other/{number}"))

    with ThreadPoolExecutor(9) as pool:
        held = pool.submit(api.watch, Watch.after(view, 600))
        list(pool.map(ask, range(100)))
        world.call(SetConfig("plain", {"note": "news"}))
        assert held.result(60).units["plain/0"].config["note"] == "news"
    assert len(accepted) == 1


def test_an_idle_agent_keeps_its_lease_with_no_further_request(api, world, monkeypatch):
    watcher = Watcher(api)
    assert watcher.step() is None
    monkeypatch.setattr(channels.AgentChannel, "_on_request", requests := Mock())
    for _ in range(3):
        world.now += 25
        eventually(lambda: watcher.step() is None and last_heard(world) == [world.now])
    assert not requests.called


def test_a_machine_that_was_taken_for_down_is_back_at_its_next_ping(api, world):
    watcher = Watcher(api)
    with world.engine.model(world.uuid, writes=True) as model:
        expire_leases(model, ["0"])
    eventually(lambda: (watcher.step(), last_heard(world))[1])
    assert world.machine("0")["juju-status"]["current"] == "started"


def test_an_agent_whose_heartbeat_cannot_be_stored_is_told(api, world, monkeypatch):
    view, channel = api.call(Watch()), open_channel(api)
    monkeypatch.setattr(world.database, "write", Mock(side_effect=Interrupted("it is away")))
    with pytest.raises(Interrupted, match="it is away"):
        for number in range(100):
            channel.poll("watch", encode(Watch.after(view, 60 + number)), 60, 60)
    assert channel.lost_for


@pytest.mark.parametrize("change", ["removed", "given another password"])
def test_an_open_channel_is_of_no_use_once_its_machine_is(api, world, change):
    watcher, other = Watcher(api), open_channel(api)
    if change == "removed":
        world.call(RemoveMachines(("0",), force=True))
        world.agent("0").silent = True
        world.advance(300)
    else:
        with world.engine.model(world.uuid, writes=True) as model:
            model.update_where(Machine, {"password_hash": "another"}, id="0")
    heard = last_heard(world)
    world.now += 25
    with pytest.raises(Unauthenticated):
        other.call("read-state", encode(ReadState("plain/0")), 60)
    with pytest.raises(Unauthenticated):
        eventually(lambda: watcher.step() and False)
    assert last_heard(world) == heard


def test_only_an_enrolled_agent_may_open_a_channel(api, world):
    with world.engine.model(world.uuid, writes=True) as model:
        machine = model.update(model.machine("0"), password_hash=None)
        boot = boot_password(model.controller.boot_key, machine.token)
    for user, password, refusal in (
        (None, "", Unauthenticated),
        (api.credential.user, PASSWORD, Unauthenticated),
        (api.credential.user, boot, Denied),
        ("admin", world.registration.password, Denied),
    ):
        with pytest.raises(refusal):
            open_channel(ApiClient(replace(api.credential, user=user, password=password)))


def test_agents_leave_the_last_open_files_to_others_and_status_says_so(
    api, world, monkeypatch, caplog
):
    def refused():
        with pytest.raises(Unavailable, match="near its limit of 4 open files"):
            open_channel(api)
        return world.machine("0")["juju-status"]

    with monkeypatch.context() as patch:
        patch.setattr(channels.resource, "getrlimit", lambda _kind: (4, 4))
        assert refused()["current"] == "started"  # Another node may take it.
        with world.engine.model(world.uuid, writes=True) as model:
            expire_leases(model, ["0"])
        for status in refused(), refused():
            assert status["current"] == "down" and "LimitNOFILE" in status["message"]
        (record,) = caplog.records
        assert "LimitNOFILE" in record.message
        explanation = str(world.call(Why()))
        assert "LimitNOFILE" in explanation and "remove-machine" not in explanation
        assert api.call(ReportRelease("0.0.0", "")).digest
    watcher = Watcher(api)
    eventually(lambda: (watcher.step(), last_heard(world))[1])
    assert "message" not in world.machine("0")["juju-status"]


def test_an_agent_that_one_node_has_no_room_for_tries_another(api, monkeypatch):
    monkeypatch.setattr(channels.resource, "getrlimit", lambda _kind: (4, 4))
    (full,) = api.addresses
    api.learn(["127.0.0.1:1"])
    with pytest.raises(Unavailable, match="open files"):
        open_channel(api)
    assert api.addresses[-1] == full


def test_heartbeats_are_recorded_while_every_request_thread_waits(world, monkeypatch):
    monkeypatch.setattr(heartbeats, "GATHER_SECONDS", 0.001)
    world.now += 25

    async def run():
        loop, done = asyncio.get_running_loop(), threading.Event()
        loop.set_default_executor(ThreadPoolExecutor(1))
        loop.run_in_executor(None, done.wait)  # as one does for a cloud that does not answer
        Service(world.engine).heartbeats.note(world.agent("0").caller)
        try:
            with ThreadPoolExecutor(1) as pool:
                await loop.run_in_executor(pool, eventually, lambda: last_heard(world) == [now])
        finally:
            done.set()

    now = world.now
    asyncio.run(run())


def test_a_poll_that_another_has_ended_is_sent_again(api, world):
    watcher = Watcher(api)
    assert watcher.step() is None
    watcher = Watcher(api)
    assert watcher.step() is None
    world.call(SetConfig("plain", {"note": "news"}))
    assert eventually(watcher.step).units["plain/0"].config["note"] == "news"


def test_an_agent_that_comes_from_a_node_of_another_release_is_told_at_once(api):
    view = api.call(Watch())
    news = api.watch(Watch.after(replace(view, agent_digest="another"), 60))
    assert news.whole and news.agent_digest == view.agent_digest


def test_the_channel_of_an_agent_that_has_lost_its_access_is_closed(api, world, accepted):
    sock, *_ = api.connect(api.addresses).hand_over(paths.AGENT_CHANNEL)
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Machine, {"password_hash": "another"}, id="0")
    with sock:
        sock.sendall(Frame(1, "watch").packed())
        eventually(accepted[0].is_closing)


def test_nothing_piles_up_for_an_agent_until_it_reads_again(api, accepted):
    state = {"large": "x" * 8 * MAX_FRAMED_BYTES}
    api.call(CommitHook("plain/0", 1, HookWrites(state=state)))
    sock, *handed = api.connect(api.addresses).hand_over(paths.AGENT_CHANNEL)
    transport, body = accepted[-1], encode(ReadState("plain/0"))

    def unsent_after(*frames):
        sock.sendall(b"".join(frame.packed() for frame in frames))
        api.call(ReadState("plain/0"))  # It is served after those.
        return transport.get_write_buffer_size()

    eventually(lambda: unsent_after(*[Frame(99, "read-state", body)] * 8) > 2**20)
    full = unsent_after()
    unsent_after(*[Frame(99, "read-state", body)] * 20)
    unsent_after(*[Frame(99, "unknown"), PING] * 2 * MAX_OPEN_REQUESTS)
    assert unsent_after() <= full
    assert Channel(sock, *handed).call("watch", b"{}", 60)["whole"]


def test_a_bad_request_is_refused_and_the_channel_goes_on(api):
    channel = open_channel(api)
    for route in ("status", "enrol", "é"):
        with pytest.raises(Unsupported, match="does not know the request"):
            channel.call(route, b"{}", 60)
    with pytest.raises(Invalid, match="malformed read-state request"):
        channel.call("read-state", b"[", 60)
    assert channel.call("read-state", encode(ReadState("plain/0")), 60) == {}


def test_requests_past_the_limit_are_to_be_sent_again(api, monkeypatch):
    monkeypatch.setattr(channels, "MAX_OPEN_REQUESTS", 0)
    with pytest.raises(Unavailable, match="requests open"):
        open_channel(api).call("read-state", b"{}", 60)


def test_a_request_too_large_for_a_frame_goes_by_http_and_its_reply_need_not(api):
    state = {"large": "x" * 8 * MAX_FRAMED_BYTES}
    api.call(CommitHook("plain/0", 1, HookWrites(state=state)))
    assert api.call(ReadState("plain/0")) == state
    with pytest.raises(Interrupted):
        open_channel(api).call("read-state", bytes(MAX_FRAMED_BYTES + 1), 60)


def test_a_channel_that_is_silent_is_closed_and_the_client_opens_another(
    api, accepted, monkeypatch
):
    monkeypatch.setattr(channels, "IDLE_SECONDS", 0.05)
    api.call(Watch())
    eventually(accepted[0].is_closing)
    monkeypatch.setattr(channels, "IDLE_SECONDS", 60)
    assert api.call(ReadState("plain/0")) == {}


def test_a_controller_without_channels_is_asked_by_http(api, monkeypatch):
    monkeypatch.setattr(paths, "AGENT_CHANNEL", "/v1/agent/another-channel")
    view = api.call(Watch())
    assert api.watch(Watch.after(view, BRIEF)).revision == view.revision


def test_a_controller_that_does_not_answer_a_ping_is_given_up_by_every_thread():
    ours, theirs = socket.socketpair()
    channel = Channel(ours, b"", on_lost := Mock())
    with theirs, ThreadPoolExecutor(1) as pool:
        held = pool.submit(channel.poll, "watch", b"{}", 600, 600)
        with pytest.raises(Interrupted, match="fallen silent"):
            channel.call("read-state", b"{}", BRIEF)
        assert isinstance(held.exception(60), Interrupted)
    on_lost.assert_called_once()


def test_a_socket_that_is_shut_down_gives_nothing_that_did_not_come_through_tls(tls):
    (server, ca_cert), client = tls, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.load_verify_locations(cadata=ca_cert)
    ours, theirs = socket.socketpair()
    with ThreadPoolExecutor(1) as pool:
        accepting = pool.submit(server.wrap_socket, theirs, server_side=True)
        shared = SharedSocket(client.wrap_socket(ours, server_hostname=SERVER_NAME))
    with accepting.result() as peer, closing(shared):
        peer.sendall(b"reply")
        shared.shut_down()
        assert shared.read(60) == b"reply"


def test_frames_are_read_however_they_are_split():
    frames = [Frame(1, "watch", b"{}"), PING, Frame(2**40, "200", bytes(300))]
    stream = b"".join(frame.packed() for frame in frames)
    for size in (1, 7, len(stream)):
        reader, pieces = FrameReader(), range(0, len(stream), size)
        assert [each for at in pieces for each in reader.feed(stream[at : at + size])] == frames
