"""Which changes of address and port a controller takes, and what it then never changes itself."""

import socket
from dataclasses import replace

import pytest

from grigri.clouds.protocol import PermanentFailure
from grigri.controller.daemon.listening import change_listening
from grigri.controller.data_directory import DataDirectory, Settings
from grigri.controller.workers.launch_specs import addresses_for
from grigri.domain.errors import Conflict
from grigri.hosting.subcommands import Listening
from grigri.store.records.controller import CloudBinding
from grigri.wire.access import ReadAuditLog
from grigri.wire.machines import AddMachines


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def home(tmp_path, taken):
    home = DataDirectory(tmp_path / "home")
    home.save(Settings("uuid", "127.0.0.1", taken))
    return home


def test_only_a_port_that_no_user_set_gives_way(home, taken):
    home.listen_on_network().close()
    assert home.settings.port != taken
    home.save(home.settings.listening(Listening(port=taken)))
    with pytest.raises(Conflict, match=f"port {taken}: Address already in use"):
        home.listen_on_network(may_move=True)


def test_nothing_that_another_clouds_machines_use_is_taken_away(home, world, monkeypatch):
    monkeypatch.setattr(home, "database", lambda: world.database)
    home.listen_on_network().close()  # which finds it a free port
    assert change_listening(home, Listening("127.0.0.2")) == [f"127.0.0.2:{home.settings.port}"]
    world.call(AddMachines())
    before = home.settings
    for wanted in (Listening("127.0.0.3"), Listening(port=before.port - 1)):
        with pytest.raises(Conflict, match="cannot follow"):
            change_listening(home, wanted)
    assert home.settings == before
    change_listening(home, Listening(address=""))
    assert home.settings == replace(before, host="", host_is_fixed=False)


def test_a_change_is_audited_and_one_that_could_not_start_is_refused(
    home, world, taken, monkeypatch
):
    monkeypatch.setattr(home, "database", lambda: world.database)
    before, earlier = home.settings, len(world.call(ReadAuditLog()))
    with pytest.raises(Conflict, match=f"port {taken}: Address already in use"):
        change_listening(home, Listening("0.0.0.0"))
    assert home.settings == before

    change_listening(home, Listening("127.0.0.2", port=0))
    [entry] = world.call(ReadAuditLog())[earlier:]
    assert (entry.user, entry.request) == ("admin", "set-controller-config")
    assert entry.arguments == {"values": {"api-address": "<redacted>"}, "reset": ["api-port"]}


def test_machines_are_told_only_of_the_address_that_was_set(world, monkeypatch):
    with world.engine.controller() as scope:
        [binding] = scope.find(CloudBinding)
    monkeypatch.setattr(world.cloud, "controller_addresses", lambda known: ["10.0.0.1:1", *known])
    world.engine.only_host, world.engine.addresses = "10.0.0.2", ["10.0.0.2:1"]
    assert addresses_for(world.engine, binding) == ("10.0.0.2:1",)
    world.engine.only_host, world.engine.is_public = "127.0.0.1", lambda: False
    with pytest.raises(PermanentFailure, match="--reset api-address"):
        addresses_for(world.engine, binding)
