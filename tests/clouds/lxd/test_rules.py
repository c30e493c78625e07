"""The LXD provider's decisions, which need no server."""

from dataclasses import replace

import pytest

from grigri.clouds.lxd import connection
from grigri.clouds.lxd.connection import endpoint_url
from grigri.clouds.lxd.documents import Environment, Guest, Member, Operation, Profile
from grigri.clouds.lxd.images import default_base, image_source
from grigri.clouds.lxd.instances import creation, describe
from grigri.clouds.lxd.rules import check_wish, choose_member
from grigri.clouds.protocol import LaunchSpec, PassingFailure, PermanentFailure
from grigri.domain.bases import DEFAULT_BASE, parse_base
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import GrigriError

SERVER = Environment(["x86_64", "i686"], "lxc")
MEMBERS = [Member("a", "Online"), Member("b", "Online"), Member("c", "Offline")]


def wish(constraints="", **rest):
    return MachineWish(DEFAULT_BASE, parse_constraints(constraints), **rest)


def machine(constraints="", directive=None, token="t"):
    limits = parse_constraints(constraints)
    return LaunchSpec(token, "model", "0", "juju-a-0", DEFAULT_BASE, limits, "", "", directive)


@pytest.mark.parametrize(
    ("wished", "words"),
    [
        (wish(directive="bogus"), 'no placement "bogus"; it takes zone=a, zone=b, zone=c, machine'),
        (wish(directive="subnet=a"), "no placement"),
        (wish(directive="zone="), "no placement"),
        (wish("zones=a,z"), 'no zone "z"; use a, b, c'),
        (wish("zones=a", directive="zone=b"), "outside the constraint zones=a"),
        (wish("arch=s390x"), "amd64 LXD server cannot run s390x"),
        (wish("virt-type=hvm"), "use container or virtual-machine"),
        (wish("virt-type=virtual-machine"), "cannot run virtual machines"),
    ],
)
def test_what_cannot_work_is_refused(wished, words):
    with pytest.raises(GrigriError, match=words):
        check_wish(wished, SERVER, MEMBERS)


def test_a_container_may_host_a_guest_as_its_agent_can_emulate():
    assert check_wish(wish(container="kvm"), SERVER, MEMBERS) == []


def test_only_constraints_that_do_nothing_are_warned_of():
    wished = wish("arch=amd64 cores=2 mem=1G tags=x cpu-power=5 spaces=", container="lxd")
    warning = "the lxd cloud ignores these constraints: cpu-power, tags"
    assert check_wish(wished, SERVER, MEMBERS) == [warning]


def test_machines_spread_over_the_allowed_members_that_are_online():
    chosen = {choose_member(machine("zones=a,b,c", token=str(n)), MEMBERS) for n in range(20)}
    assert chosen == {"a", "b"}
    assert choose_member(machine(directive="b"), MEMBERS) == "b"
    assert choose_member(machine(), MEMBERS) is None
    with pytest.raises(PassingFailure, match="is online: c"):
        choose_member(machine(directive="zone=c"), MEMBERS)


@pytest.mark.parametrize(
    ("aliases", "base"),
    [
        ([], "ubuntu@24.04"),
        (["mine", "juju/debian@12/arm64", "juju/debian@12/amd64/vm"], "ubuntu@24.04"),
        (["juju/debian@13/amd64", "juju/ubuntu@24.04/amd64"], "ubuntu@24.04"),
        (["juju/debian@12/amd64", "juju/ubuntu@20.04/amd64", "juju/other@1/amd64"], "debian@12"),
    ],
)
def test_the_default_base_needs_no_download_if_that_can_be(aliases, base):
    assert str(default_base(aliases, "amd64")) == base


def test_a_virtual_machine_has_its_own_image_and_no_nesting():
    spec, held = machine("virt-type=virtual-machine"), ["juju/ubuntu@24.04/amd64"]
    fetched = image_source(spec, "amd64", held, "https://images.test")
    assert (fetched["server"], fetched["alias"]) == ("https://images.test", "24.04/amd64")
    local = image_source(spec, "amd64", [f"{held[0]}/vm"], "https://images.test")
    assert local == {"type": "image", "alias": "juju/ubuntu@24.04/amd64/vm"}
    request = creation(spec, "controller", local, Profile())
    assert request["type"] == "virtual-machine"
    assert "security.nesting" not in request["config"]


def test_a_root_disk_overrides_the_profiles_whatever_its_name():
    disk = {"type": "disk", "path": "/", "pool": "slow"}
    spec = replace(machine(), constraints=parse_constraints("root-disk-source=fast"))
    request = creation(spec, "controller", {}, Profile({"system": disk}))
    assert request["devices"] == {"system": disk | {"pool": "fast"}}


@pytest.mark.parametrize(
    ("limits", "hardware"),
    [
        ({"limits.cpu": "4", "limits.memory": "2GB"}, {"cores": "4", "mem": "1907M"}),
        ({"limits.cpu": "0-3", "limits.memory": "50%"}, {}),
    ],
)
def test_hardware_has_only_limits_that_are_amounts(limits, hardware):
    guest = Guest("a", "Running", config={"user.grigri-token": "t"}, expanded_config=limits)
    assert describe(guest).hardware == hardware


@pytest.mark.parametrize(
    ("endpoint", "url"),
    [
        ("lxd.test", "https://lxd.test:8443"),
        (" lxd.test:9443\n", "https://lxd.test:9443"),
        ("https://[::1]:8443", "https://[::1]:8443"),
    ],
)
def test_an_endpoint_may_leave_out_its_scheme_and_port(endpoint, url):
    assert endpoint_url(endpoint) == url


@pytest.mark.parametrize("endpoint", ["http://lxd.test", "https://", "lxd.test:port"])
def test_an_endpoint_that_is_not_https_is_refused(endpoint):
    with pytest.raises(PermanentFailure, match="write it like https://HOST:8443"):
        endpoint_url(endpoint)


def test_incus_gets_ubuntu_from_a_server_whose_images_it_takes():
    spec = LaunchSpec("t", "m", "0", "h", parse_base("ubuntu@22.04"), parse_constraints(""), "")
    source = image_source(spec, "arm64", [], "", incus=True)
    assert source["server"] == "https://images.linuxcontainers.org"
    assert source["alias"] == "ubuntu/22.04/cloud/arm64"


@pytest.mark.parametrize(
    "fields",
    [
        {"resources": {"instances": ["/1.0/instances/a"], "containers": None}},
        {"resources": {"instance": ["/1.0/instances/a?project=p"]}},
        {
            "resources": {"project": ["/1.0/projects/p"]},
            "metadata": {"entity_url": "/1.0/instances/a?project=p"},
        },
    ],
)
def test_an_operation_names_its_instance_in_any_version(fields):
    assert Operation("id", "Creating instance", "Running", **fields).instances == ["a"]


def test_the_socket_is_that_of_the_server_that_runs(tmp_path, monkeypatch):
    snap, debian, _, incus = folders = [tmp_path / name for name in "abcd"]
    monkeypatch.setattr(connection, "_FOLDERS", folders)
    for variable in ("LXD_DIR", "INCUS_SOCKET", "INCUS_DIR"):
        monkeypatch.delenv(variable, raising=False)
    assert connection.find_socket() == debian / "unix.socket"
    snap.mkdir()
    assert connection.find_socket() == snap / "unix.socket"
    incus.mkdir()
    (incus / "unix.socket").touch()
    assert connection.find_socket() == incus / "unix.socket"
    monkeypatch.setenv("INCUS_SOCKET", "/chosen")
    assert str(connection.find_socket()) == "/chosen"
