"""The choices that an agent makes before it calls LXD."""

import base64
import gzip
import json
import subprocess
import sys
from dataclasses import replace
from ipaddress import IPv4Network
from pathlib import Path

import pytest
import yaml

from grigri.agent.containers.inheritance import with_inherited
from grigri.agent.containers.installation import fitting_ids
from grigri.agent.containers.instances import check_can_host
from grigri.agent.containers.programs import run
from grigri.agent.containers.subnets import free_subnet
from grigri.agent.host.facts import describe_machine
from grigri.domain.bases import Base
from grigri.domain.constraints import Constraints, parse_constraints
from grigri.domain.errors import Conflict, GrigriError, Unavailable, Unsupported
from grigri.wire.view import ContainerView
from tests.support.charm_files import write_folder

OWN_BASE = describe_machine().base
CONTAINER = ContainerView("0/lxd/0", "lxd", "token", "name", OWN_BASE, Constraints(), "launch", 1)
REAL_HOST, NESTED = "0 0 4294967295\n", "0 100000 10000001\n"
APT = {"primary": ["p"], "security": ["s"], "sources": {"a": {}}, "sources_list": "l", "conf": "c"}


def test_an_agent_without_containers_loads_none_of_their_code():
    program = "import sys, grigri.agent.machine; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "grigri.agent.containers" in loaded and "grigri.agent.containers." not in loaded


def test_an_lxd_virtual_machine_is_refused_where_the_host_cannot_virtualise(monkeypatch):
    monkeypatch.setattr(Path, "exists", lambda path: path != Path("/dev/kvm"))
    check_can_host(CONTAINER)
    virtual = parse_constraints("virt-type=virtual-machine")
    with pytest.raises(Unsupported, match="no /dev/kvm"):
        check_can_host(replace(CONTAINER, constraints=virtual))


def test_another_architecture_is_refused():
    with pytest.raises(Unsupported, match="arch=s390x"):
        check_can_host(replace(CONTAINER, constraints=parse_constraints("arch=s390x")))


@pytest.mark.parametrize(
    ("before", "own_map", "after"),
    [
        ("root:100000:10000001\n", REAL_HOST, "root:100000:10000001\n"),
        ("", REAL_HOST, "root:1000000:1000000000\n"),
        ("root:100000:10000001\nann:1:2\n", NESTED, "ann:1:2\nroot:100000:65536\n"),
    ],
)
def test_roots_ids_are_changed_only_to_fit_the_machine(before, own_map, after):
    assert fitting_ids(before, own_map) == after


def test_a_machine_with_no_ids_to_share_says_so():
    with pytest.raises(Unsupported, match="too few user ids"):
        fitting_ids("root:100000:65536\n", "0 100000 65536\n")


def test_the_bridges_subnet_avoids_those_in_use():
    first = free_subnet([], "host")
    assert first.is_private and first.prefixlen == 24
    assert not free_subnet([first], "host").overlaps(first)
    blocks = [IPv4Network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
    assert free_subnet(blocks[:2], "host").subnet_of(blocks[2])
    with pytest.raises(Conflict, match="every private subnet"):
        free_subnet(blocks, "host")


@pytest.mark.parametrize(
    ("words", "kind"),
    [("dial tcp: lookup images: no such host", Unavailable), ("Image not found", GrigriError)],
)
def test_a_failure_keeps_its_words_and_is_transient_only_if_it_may_fix_itself(words, kind):
    with pytest.raises(GrigriError) as caught:
        run(["sh", "-c", "cat >&2; exit 1"], stdin=f"Creating it\nError: {words}\n")
    assert (type(caught.value), str(caught.value)) == (kind, words)


def inherit(root, files, properties, base=OWN_BASE):
    warnings = []
    given = "#cloud-config\napt: {proxy: own}\n"
    text = with_inherited(given, properties, base, warnings.append, write_folder(root, files))
    assert text.startswith("#cloud-config\n")
    return yaml.safe_load(text), warnings


@pytest.mark.parametrize(
    ("properties", "keys"),
    [
        ("", []),
        ("apt-primary, apt-security", ["primary", "security"]),
        ("apt-sources", ["sources", "sources_list"]),
    ],
)
def test_named_apt_settings_join_the_users_own(tmp_path, properties, keys):
    files = {"root/curtin-install-cfg.yaml": json.dumps({"apt": APT, "ca-certs": {"trusted": []}})}
    expected = {"apt": {"proxy": "own"} | {key: APT[key] for key in keys}}
    assert inherit(tmp_path, files, properties) == (expected, [])


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, base64.b64encode, lambda d: base64.encodebytes(gzip.compress(d))]
)
def test_vendor_data_is_read_however_it_is_packed_and_outranks_the_image(tmp_path, pack):
    files = {
        "etc/cloud/cloud.cfg.d/10.cfg": "ca-certs: {trusted: [image]}",
        "var/lib/cloud/instance/vendor-data.txt": pack(b"ca-certs: {trusted: [vendor]}"),
    }
    assert inherit(tmp_path, files, "ca-certs")[0]["ca_certs"] == {"trusted": ["vendor"]}


def test_what_cannot_be_inherited_is_warned_of(tmp_path):
    files = {"etc/cloud/cloud.cfg.d/1.cfg": "a: [", "etc/cloud/cloud.cfg.d/2.cfg": f"apt: {APT}"}
    document, [unreadable, differs] = inherit(tmp_path, files, "apt-primary", Base("other", "1"))
    assert document == {"apt": {"proxy": "own"}}
    assert "1.cfg" in unreadable and "base differs" in differs
