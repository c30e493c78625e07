"""Which part of a model the words after `status` pick out."""

from grigri.domain.charm import CharmMeta, StorageNeed
from grigri.domain.ports import OpenPort, PortRange
from grigri.wire.applications import Deploy
from grigri.wire.hooks import HookWrites
from grigri.wire.networks import Expose
from tests.support.world import DB, WEB


def test_exposure_subnets_and_ports_are_selectors(world):
    world.deploy(DB)
    world.deploy(WEB)
    world.settle()
    world.call(Expose("web"))
    world.agent("0").commit("db/0", HookWrites(ports=(OpenPort(PortRange("tcp", 5430, 5439)),)))
    address = world.machine("1")["ip-addresses"][0]
    expected = {
        "exposed": ["web"],
        "not exposed": ["db"],
        f"{address}/32": ["web"],
        "0.0.0.0/0": ["db", "web"],
        "2001:db8::/32": [],
        "5432/tcp": ["db"],
        "5000-5430/tcp": ["db"],
        "5432/udp": [],
        "5432": [],
        "99999/tcp": [],
    }
    found = {words: list(world.status(*words.split())["applications"]) for words in expected}
    assert found == expected


def test_only_the_selected_units_storage_is_shown(world):
    keeper = CharmMeta("keeper", storage={"data": StorageNeed("filesystem")})
    world.call(Deploy(world.upload(keeper), num_units=2))
    world.deploy(DB)
    world.settle()
    assert list(world.status("keeper")["storage"]["storage"]) == ["data/0", "data/1"]
    assert list(world.status("keeper/1")["storage"]["storage"]) == ["data/1"]
    assert not world.status("db").get("storage")
