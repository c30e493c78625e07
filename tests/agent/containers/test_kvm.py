"""What an agent decides and fetches before it starts QEMU."""

import hashlib
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import IPv4Interface

import pytest

from grigri.agent.containers.kvm import images
from grigri.agent.containers.kvm.network import Network, Port
from grigri.agent.containers.kvm.qemu import choose_accelerator, platform_of
from grigri.domain.bases import parse_base
from grigri.domain.errors import Conflict, GrigriError, Invalid, NotFound, Unavailable, Unsupported
from tests.support.charm_files import write_folder
from tests.support.disk_images import product, streams
from tests.support.services import require

pytestmark = pytest.mark.slow

NOBLE = "ubuntu@24.04"


class Mirror:
    def __init__(self, folder, url):
        self.served, self.cache, self.url = folder / "served", folder / "cache", url

    def add_disk(self, path, *options, algorithm="sha256"):
        """Returns its path and its hash."""
        file = self.served / path
        file.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["qemu-img", "create", "-qf", "qcow2", file, *options], check=True)
        return path, hashlib.new(algorithm, file.read_bytes()).hexdigest()

    def list(self, *products):
        write_folder(self.served, streams(*products))

    def find(self, base=NOBLE, config=None):
        config = {"container-image-metadata-url": self.url} | (config or {})
        return images.find_image(self.cache, parse_base(base), "amd64", config, print)


@pytest.fixture
def mirror(tmp_path):
    require(shutil.which("qemu-img"), "qemu-img; install qemu-utils")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Mirror(tmp_path, f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()


def test_the_newest_image_of_the_base_and_architecture_is_fetched_once(mirror):
    old, new = mirror.add_disk("old", "1M"), mirror.add_disk("new", "2M")
    mirror.list(
        product(NOBLE, {"20240901.1": new, "20240901": old}),
        product(NOBLE, {"20250101": old}, arch="arm64"),
        product("ubuntu@22.04", {"20250101": old}),
    )
    image = mirror.find()
    assert images.size_of(image) == 2 << 20
    shutil.rmtree(mirror.served)
    assert [mirror.find()] == [image] == list(mirror.cache.iterdir())


def test_debians_image_is_found_by_its_list_of_sums(mirror, monkeypatch):
    monkeypatch.setattr(images, "DEBIAN_IMAGES", mirror.url)
    name = "debian-13-genericcloud-amd64.qcow2"
    _, digest = mirror.add_disk(f"trixie/latest/{name}", "3M", algorithm="sha512")
    sums = f"{'0' * 128}  {name}.json\n{digest}  {name}\r\n"
    write_folder(mirror.served, {"trixie/latest/SHA512SUMS": sums})
    assert images.size_of(mirror.find("debian@13", {"container-image-metadata-url": ""})) == 3 << 20


def test_an_image_with_another_hash_is_not_kept(mirror):
    mirror.add_disk("disk", "1M")
    mirror.list(product(NOBLE, {"1": ("disk", "0" * 64)}))
    with pytest.raises(Unavailable, match="does not match its published hash"):
        mirror.find()
    assert not list(mirror.cache.iterdir())


def test_an_image_that_depends_on_another_file_is_not_kept(mirror):
    mirror.add_disk("under", "1M")
    mirror.list(product(NOBLE, {"1": mirror.add_disk("disk", "-F", "qcow2", "-b", "under")}))
    with pytest.raises(Invalid, match="depends on another file"):
        mirror.find()
    assert not list(mirror.cache.iterdir())


@pytest.mark.parametrize(
    ("files", "kind", "words"),
    [
        ({"other": ""}, NotFound, "answered 404 for streams/v1/index.json"),
        ({"streams/v1/index.json": "<html>"}, Invalid, "not simplestreams"),
        ({"streams/v1/index.json": '{"index": []}'}, Invalid, "not simplestreams"),
        (streams(product("debian@12", {})), NotFound, "lists none for amd64"),
    ],
)
def test_a_server_without_the_image_is_named_with_the_cure(mirror, files, kind, words):
    write_folder(mirror.served, files)
    with pytest.raises(kind, match=rf"from 127\.0\.0\.1: .*{words}.*container-image-metadata-url"):
        mirror.find()


def test_the_models_proxy_is_used_unless_the_server_is_exempt(mirror):
    mirror.list(product(NOBLE, {"1": mirror.add_disk("disk", "1M")}))
    proxy = {"juju-http-proxy": mirror.url}  # which finds no file for a whole URL
    with pytest.raises(NotFound, match="answered 404"):
        mirror.find(config=proxy)
    assert mirror.find(config=proxy | {"juju-no-proxy": "localhost,127.0.0.1"}).exists()


@pytest.mark.parametrize("url", ["images", "http://", "http://[", "http://ann:word@127.0.0.1"])
def test_a_bad_address_is_refused_and_not_shown(mirror, url):
    with pytest.raises(GrigriError, match="not an http or https URL") as caught:
        mirror.find(config={"container-image-metadata-url": url})
    assert "word" not in str(caught.value)


@pytest.mark.parametrize(
    ("devices", "may_emulate", "chosen"),
    [("kvm net/tun", False, "kvm"), ("kvm net/tun", True, "kvm"), ("net/tun", True, "tcg")],
)
def test_a_guest_is_emulated_only_for_want_of_kvm(tmp_path, devices, may_emulate, chosen):
    folder = write_folder(tmp_path, dict.fromkeys(devices.split(), ""))
    assert choose_accelerator(may_emulate=may_emulate, devices=folder) == chosen


@pytest.mark.parametrize(
    ("devices", "words"),
    [
        ("net/tun", r"/dev/kvm \(it is missing\).*kvm-emulation=true"),
        ("net/tun kvm/folder", r"/dev/kvm \(Is a directory\)"),
        ("kvm", "/dev/net/tun"),
    ],
)
def test_a_host_without_a_usable_device_is_refused(tmp_path, devices, words):
    folder = write_folder(tmp_path, dict.fromkeys(devices.split(), ""))
    with pytest.raises(Unsupported, match=words):
        choose_accelerator(may_emulate=False, devices=folder)


def test_a_host_of_another_architecture_is_refused():
    with pytest.raises(Unsupported, match=r"s390x.*amd64 or arm64"):
        platform_of("s390x")


def test_guests_take_the_free_addresses_after_their_hosts(tmp_path):
    record = write_folder(tmp_path, {"subnet": "10.1.2.0/24"}) / "subnet"
    ports = [Port(IPv4Interface(f"10.1.2.{number}/24")) for number in range(2, 255)]
    network = Network(record, ["10.9.9.9:17070"])
    assert network.free_port([ports[0], ports[2]]) == ports[1]
    with pytest.raises(Conflict, match="253 guests"):
        network.free_port(ports)
    assert network.relay_addresses() == ()
    assert Network(record, ["unix:/run/socket"]).relay_addresses() == ("10.1.2.1:17071",)
