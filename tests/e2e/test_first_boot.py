"""The same user data on two local machines: one whose root has real cloud-init, and the host's.

The first is the stand-in for Ubuntu, so it also has real needrestart and snapd.
"""

import base64
import gzip
import json
import re

import pytest

from grigri.controller.daemon.certificates import new_authority
from tests.support.apt_repository import address_facing, apt_repository, only_source
from tests.support.cli import Grigri
from tests.support.local_machines import HOST_BASE
from tests.support.offline import offline_network
from tests.support.sandboxes import require_sandboxes
from tests.support.ubuntu_image import noble_tarball

WITH, WITHOUT = "0", "1"  # cloud-init
CA_CERT, _ = new_authority("test")
PROXY = "http://me:hunter2@127.0.0.1:9"
PACKED = base64.b64encode(gzip.compress(b"unpacked\n")).decode()
USER_DATA = {
    "bootcmd": ["echo bootcmd >/root/order"],
    "write_files": [
        {"path": "/root/order", "content": "deferred\n", "append": True, "defer": True},
        {"path": "/root/order", "content": "write_files\n", "append": True},
        {
            "path": "/srv/it's $a/b",
            "content": "grüß `x`\n",
            "permissions": "0750",
            "owner": "ubuntu",
        },
        {"path": "/srv/packed", "content": PACKED, "encoding": "gz+b64", "owner": "root:adm"},
        {"path": "/srv/empty"},
        {"path": "/srv/last", "owner": "nobody-at-all"},
    ],
    "ca-certs": {"trusted": [CA_CERT]},
    "timezone": "Asia/Tokyo",
    "users": [{"name": "alice"}],
    "preruncmd": ["echo preruncmd >>/root/order"],
    "postruncmd": ["snap get system proxy.https >/root/snap-proxy || true"],
}
UPGRADE_LIBSSL = """
systemctl start ssh
cd /usr/lib/*-linux-gnu
for library in libssl.so.3 libcrypto.so.3; do cp $library new; mv new $library; done
apt-get -y install rope 2>&1
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, cache):
    require_sandboxes()
    with offline_network() as network:
        grigri = network.grigri(Grigri(tmp_path_factory.mktemp("data"), cache))
        grigri("add-image", "ubuntu@24.04", noble_tarball())
        grigri("bootstrap", "local", "local", "--add-model", "first-boot")
        userdata = f"cloudinit-userdata={json.dumps(USER_DATA)}"
        grigri("model-config", userdata, f"snap-https-proxy={PROXY}")
        added = [grigri.run("add-machine", "--base", base) for base in ("ubuntu@24.04", HOST_BASE)]
        grigri.wait()
        yield grigri, [each.stderr for each in added]


@pytest.fixture
def grigri(site):
    return site[0]


@pytest.mark.parametrize("machine", [WITH, WITHOUT])
def test_files_are_written_in_cloud_inits_order(grigri, machine):
    order = grigri.shell(machine, "cat /root/order").split()
    assert order == ["bootcmd", "write_files", "deferred", "preruncmd"]
    assert grigri.shell(machine, "cat /srv/it*/b /srv/packed /srv/empty") == "grüß `x`\nunpacked\n"
    assert grigri.shell(machine, "stat -c '%a %U:%G %n' /srv/it*/b /srv/packed").splitlines() == [
        "750 ubuntu:root /srv/it's $a/b",
        "644 root:adm /srv/packed",
    ]


@pytest.mark.parametrize("machine", [WITH, WITHOUT])
def test_a_certificate_is_trusted(grigri, machine):
    assert grigri.shell(machine, f"echo '{CA_CERT}' | openssl verify") == "stdin: OK\n"


@pytest.mark.parametrize("machine", [WITH, WITHOUT])
def test_a_file_that_cannot_be_written_is_shown_and_stops_nothing(grigri, machine):
    status = grigri.status()["machines"][machine]["juju-status"]
    assert status["current"] == "started"
    assert re.match("cloudinit-userdata: .*write.files", status["message"])


@pytest.mark.parametrize("machine", [WITH, WITHOUT])
def test_the_login_has_jujus_groups(grigri, machine):
    assert {"adm", "dialout", "sudo"} <= set(grigri.shell(machine, "id -nG ubuntu").split())


def test_other_keys_are_honoured_by_cloud_init_or_named_in_a_warning(site, grigri):
    assert grigri.shell(WITH, "date +%Z; id -nu alice") == "JST\nalice\n"
    assert "cloudinit-userdata" not in site[1][0]
    if not grigri.shell(WITHOUT, "command -v cloud-init || true"):
        assert 'these keys of cloudinit-userdata: "timezone", "users"' in site[1][1]


def test_cloud_init_asks_only_its_seed_and_leaves_the_rest_alone(grigri):
    log = grigri.shell(WITH, "cat /var/log/cloud-init.log")
    assert "Looking for data source in: ['NoCloud']" in log
    assert "169.254.169.254" not in log and "failed schema validation" not in log
    assert "Valid schema" in grigri.shell(WITH, "cloud-init schema --system")
    assert grigri.shell(WITH, "hostname").startswith("juju-")


def test_snapd_has_its_proxy_before_postruncmd(grigri):
    assert grigri.shell(WITH, "cat /root/snap-proxy").strip() == PROXY
    assert "hunter2" not in grigri.shell(WITH, "cat /var/log/cloud-init*.log /var/log/grigri-*")


def test_needrestart_restarts_other_services_and_never_the_agent(grigri, tmp_path):
    assert not grigri.shell(WITH, "ls /var/lib/apt/lists/*Packages* 2>/dev/null || true")
    with grigri.network.entered(), apt_repository(tmp_path, address_facing(grigri)) as repository:
        repository.add("rope")
        said = grigri.shell(WITH, only_source(repository.url) + UPGRADE_LIBSSL)
    restarted, _, deferred = said.partition("being deferred")
    assert "ssh.service" in restarted
    assert "jujud-machine-0.service" in deferred
