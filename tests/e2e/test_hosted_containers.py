"""Real LXD containers that an agent makes inside its own real LXD machine, booted by cloud-init.

The host has Debian's LXD package, stopped and never set up. Images come from a simplestreams
server on the host's loopback. The tests share that host, and the last one removes it.
"""

import hashlib
import json
import re

import pytest

from grigri.controller.daemon.certificates import new_authority
from tests.support.local_machines import STOPS_WITH_A_NOTE
from tests.support.lxd import lxd_server
from tests.support.lxd_image import ARCH, BASE, image_files
from tests.support.port_forwards import assert_forwards
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually
from tests.support.why import cure

pytestmark = pytest.mark.timeout(600)

CA_CERT, _ = new_authority("inherited")
HOST_CONFIG = {
    "ca-certs": {"trusted": [CA_CERT]},
    "apt": {"sources": {"own.list": {"source": "deb file:/srv ./"}}, "conf": "// host only"},
}
USERDATA = """\
bootcmd: [[touch, /var/tmp/booted], "false"]
users: [{name: alice}]
packages: [absent]
write_files: [{path: /etc/passed-through, content: "grüß 🧗"}]
postruncmd: [[touch, "/tmp/a b"]]
"""
BEING_MADE = "creating the container|booting"
IMAGE_SERVER = "container-image-metadata-url=http://127.0.0.1:8000"
IMAGE_SERVICE = """\
[Service]
ExecStart=python3 -m http.server -b 127.0.0.1 -d /srv 8000
[Install]
WantedBy=multi-user.target
"""
BOOT_WARNING = (
    "cloudinit-userdata: bootcmd[1] exited 1; "
    "cloudinit-userdata: packages exited 1: module package-update-upgrade-install failed; "
    "see /var/log/cloud-init.log"
)


def simplestreams_index():
    """One document that serves as both the index and the list of products."""
    both, items = hashlib.sha256(), {}
    for kind, path in zip(("lxd.tar.xz", "root.tar.xz"), image_files(), strict=True):
        content = path.read_bytes()
        both.update(content)
        digest = hashlib.sha256(content).hexdigest()
        items[kind] = {"ftype": kind, "path": path.name, "size": len(content), "sha256": digest}
    items["lxd.tar.xz"]["combined_rootxz_sha256"] = both.hexdigest()
    product = {
        "aliases": "debian/12/cloud",
        "arch": ARCH,
        "versions": {"20240101": {"items": items}},
    }
    entry = {"datatype": "image-downloads", "path": "streams/v1/index.json", "products": ["debian"]}
    return json.dumps({"index": {"images": entry}, "products": {"debian": product}})


class Host:
    """Machine 0, reached through the outer LXD."""

    def __init__(self, lxd, grigri):
        self.lxd, self.grigri = lxd, grigri
        [self.name] = lxd.names()

    def shell(self, script):
        return self.lxd.shell(self.name, script).strip()

    def write(self, path, text):
        self.lxd.lxc("file", "push", "--create-dirs", "-", f"{self.name}{path}", stdin=text)

    def containers(self):
        return {each["name"]: each for each in json.loads(self.shell("lxc list --format json"))}

    def status(self, container=None):
        machine = self.grigri.status()["machines"]["0"]
        return (machine["containers"][container] if container else machine)["juju-status"]

    def add_container(self, *args, until):
        done = self.grigri.run("add-machine", "lxd:0", *args)
        assert done.returncode == 0, done.stderr
        container = done.stderr.split()[-1]
        eventually(lambda: re.search(until, self.status(container).get("message", "")))
        return container

    def remove(self, container):
        self.grigri("remove-machine", container, "--no-prompt")
        self.grigri.wait(container)


@pytest.fixture(scope="module")
def lxd():
    with lxd_server(with_lxd=True) as server:
        yield server


@pytest.fixture(scope="module")
def grigri(lxd, tmp_path_factory, cache):
    folder = tmp_path_factory.mktemp("hosted")
    command = lxd.grigri(folder / "data", cache)
    command("bootstrap", "lxd", "test", "--here")
    command("add-model", "hosted", "--config", f"cloudinit-userdata={USERDATA}")
    command("model-config", "container-inherit-properties=ca-certs, apt-sources")
    charm = write_shell_charm(folder / "charm")
    command("deploy", charm, "--to", "lxd", "--base", BASE, "--constraints", "cores=1 mem=700M")
    return command


@pytest.fixture(scope="module")
def host(lxd, grigri):
    """Its first container failed for want of an image, and was retried once there was one."""
    assert f"0/lxd/0 failed: its host has no image for {BASE}" in grigri.refused("wait")
    host = Host(lxd, grigri)
    host.write("/etc/cloud/cloud.cfg.d/99-z.cfg", json.dumps(HOST_CONFIG))
    host.write("/srv/streams/v1/index.json", simplestreams_index())
    lxd.lxc("file", "push", *image_files(), f"{host.name}/srv/")
    host.write("/etc/systemd/system/images.service", IMAGE_SERVICE)
    host.shell("systemctl enable --now images")
    eventually(lambda: host.shell("ss -Hltn sport 8000"))
    grigri("model-config", IMAGE_SERVER)
    cause = cure(grigri, f"container 0/lxd/0 failed: its host has no image for {BASE}", "demo/0")
    assert [link["entity"] for link in cause["chain"]] == ["demo/0", "0/lxd/0"]
    grigri.wait()
    return host


def test_deploy_to_lxd_reaches_active_in_a_nested_container(grigri, host):
    unit = grigri.unit("demo/0")
    assert (unit["machine"], unit["workload-status"]["current"]) == ("0/lxd/0", "active")
    [(name, container)] = host.containers().items()
    assert grigri.shell("demo/0", "hostname").strip() == name
    config = container["config"]
    assert (config["limits.cpu"], config["limits.memory"]) == ("1", "700MiB")


def test_a_port_of_a_container_behind_its_hosts_nat_is_forwarded(grigri, host):
    assert_forwards(grigri, "demo/0")


@pytest.mark.parametrize("machine", ["0", "0/lxd/0"])
def test_cloud_init_accepts_and_honours_the_merged_user_data(grigri, host, machine):
    assert "Valid" in grigri.shell(machine, "cloud-init schema --system")
    assert (
        grigri.shell(machine, "cat /var/tmp/booted '/tmp/a b' /etc/passed-through") == "grüß 🧗\n"
    )
    assert (
        grigri.shell(machine, "id -un alice; su ubuntu -c 'sudo -n id -u' 2>/dev/null")
        == "alice\n0\n"
    )
    status = host.status(machine if "/" in machine else None)
    assert (status["current"], status["message"]) == ("started", BOOT_WARNING)


def test_a_container_inherits_what_was_named_and_no_more(grigri, host):
    assert "file:/srv" in grigri.shell("0/lxd/0", "cat /etc/apt/sources.list.d/own.list")
    assert CA_CERT.strip() in grigri.shell("0/lxd/0", "cat /etc/ssl/certs/ca-certificates.crt")
    assert "host only" not in grigri.shell("0/lxd/0", "cat /etc/apt/apt.conf.d/*")


def test_a_stopped_container_is_called_powered_off(grigri, host):
    [name] = host.containers()
    host.shell(f"lxc stop --force {name}; systemctl restart jujud-machine-0")
    eventually(lambda: "container 0/lxd/0 is powered off" in grigri("why"))
    assert "remove-machine" not in grigri("why")
    cure(grigri, "powered off")
    grigri.wait()


def test_a_container_stays_stopped_when_its_host_is_stopped_and_started(lxd, grigri, host):
    [name], [instance] = host.containers(), lxd.names()
    grigri.shell("0/lxd/0", STOPS_WITH_A_NOTE)
    grigri("stop-machine", "0/lxd/0")
    grigri("stop-machine", "0")
    assert lxd.lxc("config", "get", instance, "boot.autostart").strip() == "false"
    grigri("start-machine", "0")
    assert "STOPPED" in host.shell(f"lxc list {name}")
    grigri("start-machine", "0/lxd/0")
    grigri.wait()
    grigri.shell("0/lxd/0", "test -e /var/lib/stopped-cleanly")


def test_a_refused_container_is_in_error_in_lxds_words_and_its_host_is_not(grigri, host):
    container = host.add_container("--base", "ubuntu@22.04", until="couldn't be found")
    assert host.status(container)["current"] == "error"
    assert host.status()["current"] == "started"
    assert "couldn't be found" in grigri("why", container)
    host.remove(container)


def test_a_container_is_removed_while_its_image_is_still_awaited(grigri, host):
    before = host.containers().keys()
    grigri("model-config", f"{IMAGE_SERVER}/not-in-lxds-cache")
    host.shell("systemctl kill --signal STOP images")
    try:
        host.remove(host.add_container("--base", "ubuntu@24.04", until="fetching the image"))
    finally:
        host.shell("systemctl kill --signal CONT images")
        grigri("model-config", IMAGE_SERVER)
    assert host.containers().keys() == before


def test_an_agent_killed_while_it_creates_a_container_makes_only_one(grigri, host):
    before = host.containers().keys()
    container = host.add_container("--base", BASE, until=BEING_MADE)
    host.shell("systemctl kill --kill-who main --signal KILL jujud-machine-0")
    grigri.wait(container)
    assert len(host.containers()) == len(before) + 1
    host.remove(container)
    assert host.containers().keys() == before


def test_a_container_removed_while_it_is_made_goes_and_a_strangers_stays(host):
    host.shell("lxc init --empty stranger </dev/null")
    before = host.containers().keys()
    host.remove(host.add_container("--base", BASE, until=BEING_MADE))
    assert host.containers().keys() == before


def test_a_host_removed_by_force_takes_its_pending_container_along(lxd, grigri, host):
    host.add_container("--base", BASE, until=BEING_MADE)
    grigri("remove-machine", "0", "--force", "--no-prompt")
    grigri.wait()
    assert grigri.status()["machines"] == {}
    assert lxd.names() == []
