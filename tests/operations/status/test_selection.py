"""Which part of a model the words after `status` pick out."""

from grigri.domain.charm import CharmMeta, StorageNeed
from grigri.domain.ports import OpenPort, PortRange
from grigri.wire.applications import Deploy, Integrate
from grigri.wire.hooks import HookWrites
from grigri.wire.networks import Expose
from grigri.wire.snapshot import ReadSnapshot
from tests.support.world import DB, PLAIN, SIDECAR, WEB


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


def test_names_states_and_wildcards_pick_what_they_pick_in_juju(world):
    world.failing_hooks = {("sidecar/1", "install")}
    world.deploy(DB, num_units=2)
    world.deploy(WEB, name="idle-web", to=("lxd:1",))
    world.deploy(SIDECAR)
    world.call(Integrate("sidecar", "db"))
    world.settle()
    first, second, web = {"db/0", "sidecar/0"}, {"db/1", "sidecar/1"}, {"idle-web/0"}
    expected = {
        "db": first | second,
        "DB": first | second,
        "sidecar": first | second,
        "sidecar/0": first,
        "db/leader": first,
        "d*/1 idle-*": second | web,
        "error": second,
        "1": second | web,
        "1/lxd/0": web,
        "1/lxd/*": web,
        "*": first | second | web,
        # None of these is to be taken for a state, a leader, an address or a container.
        "i*": web,
        "st* *or *er": set(),
        "10*": set(),
        "1/*": set(),
    }
    found = {w: set(world.call(ReadSnapshot(tuple(w.split()))).units) for w in expected}
    assert found == expected


def test_an_application_on_the_same_machine_is_listed_without_its_units(world):
    world.deploy(DB)
    world.deploy(WEB, to=("0",))
    world.deploy(PLAIN)
    world.settle()
    shown = world.call(ReadSnapshot(("web",)))
    assert (list(shown.applications), list(shown.units)) == (["db", "web"], ["web/0"])
    assert shown.relations == []
