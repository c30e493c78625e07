"""What is LXD's own in the provider, on a real server. test_contract.py has the rest."""

import contextlib
import gzip
import hashlib
import json
import socket
import threading
import uuid
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from grigri.clouds.lxd.cloud import LxdCloud
from grigri.clouds.protocol import CloudContext, LaunchSpec, PassingFailure, PermanentFailure
from grigri.domain.bases import Runtime, parse_base
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import GrigriError
from tests.support.lxd import GATEWAY, lxd_server
from tests.support.lxd_fixtures import lxd_with_idle_image  # noqa: F401
from tests.support.lxd_image import ALIAS, ARCH, BASE, IDLE_BASE, write_idle_image
from tests.support.lxd_proxy import HANG_UP, answer, lxd_proxy, refusal
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

DEBIAN, IDLE = parse_base(BASE), parse_base(IDLE_BASE)
BY_SOCKET = CloudSpec("localhost", "lxd")


@pytest.fixture(scope="module")
def by_tls(lxd):
    return lxd.serve_tls()


@pytest.fixture
def proxy(lxd):
    with lxd_proxy(lxd) as proxy:
        yield proxy


@pytest.fixture
def context(tmp_path):
    return CloudContext(str(uuid.uuid4()), tmp_path / "cloud", tmp_path / "agents.sock")


@pytest.fixture
def cloud(lxd, proxy, context, monkeypatch):
    monkeypatch.setenv("LXD_DIR", str(proxy.folder))
    with lxd.network():
        cloud = LxdCloud(BY_SOCKET, context)
        yield cloud
        proxy.stand_aside()
        cloud.clear()


def machine(constraints="", base=IDLE, directive=None):
    token = str(uuid.uuid4())
    name, limits = f"juju-{token[:6]}-0", parse_constraints(constraints)
    return LaunchSpec(token, "model", "0", name, base, limits, "", "#cloud-config\n{}", directive)


def at(step, reply):
    return lambda request: reply if request.step == step else None


def test_an_instance_gets_its_tags_its_limits_and_only_its_own_addresses(lxd, cloud, context):
    spec = machine(f"cores=1 mem=1.5G root-disk=8G image-id={ALIAS}", parse_base("other@1"))
    instance = cloud.launch(spec)

    made = lxd.query(f"/1.0/instances/{spec.hostname}")
    assert {key: value for key, value in made["config"].items() if key.startswith("user.")} == {
        "user.grigri-controller": context.controller_uuid,
        "user.grigri-model": "model",
        "user.grigri-machine": "0",
        "user.grigri-token": spec.token,
    }
    assert made["config"]["security.nesting"] == "true"
    assert made["devices"]["root"]["pool"] == "default"
    limits = {"cores": "1", "mem": "1536M", "root-disk": "8192M"}
    assert instance.hardware == {"arch": ARCH, "virt-type": "container", **limits}

    lxd.shell(instance.id, "ip link add br0 type bridge; ip address add 10.9.9.1/24 dev br0")
    (address,) = eventually(lambda: cloud.find(spec.token)[0].addresses)
    assert address.startswith(GATEWAY.removesuffix("1"))

    lxd.lxc("stop", "--force", instance.id)
    assert [(each.state, each.message) for each in cloud.instances()] == [("stopped", "Stopped")]


def test_a_launch_that_was_cut_short_is_incomplete_and_is_finished(cloud, proxy, context):
    spec = machine()
    proxy.after = at("create", HANG_UP)
    with pytest.raises(PassingFailure, match="no answer from LXD"):
        cloud.launch(spec)
    assert [each.state for each in eventually(lambda: cloud.find(spec.token))] == ["incomplete"]

    proxy.stand_aside()
    proxy.before = at("create", refusal("created twice"))
    assert LxdCloud(BY_SOCKET, context).launch(spec).state == "running"


@pytest.mark.parametrize("undo", ["release", "clear"])
def test_an_instance_that_is_still_being_created_is_removed(lxd, cloud, proxy, undo):
    spec = machine(base=DEBIAN)  # It takes a while to unpack.
    proxy.after = at("create", HANG_UP)
    with pytest.raises(PassingFailure):
        cloud.launch(spec)
    if undo == "clear":
        cloud.clear()
    else:
        cloud.release(eventually(lambda: cloud.find(spec.token))[0].id)
    assert lxd.names() == []


@pytest.mark.parametrize(
    ("own", "kind", "words"),
    [(False, PermanentFailure, "not this controller's"), (True, PassingFailure, "earlier launch")],
)
def test_an_instance_that_has_the_name_already_is_left_alone(lxd, cloud, context, own, kind, words):
    spec = machine()
    controller = context.controller_uuid if own else "another"
    tags = [f"--config=user.grigri-controller={controller}", "--config=user.grigri-token=old"]
    lxd.lxc("init", "--empty", spec.hostname, *tags)
    before = lxd.query(f"/1.0/instances/{spec.hostname}")
    with pytest.raises(kind, match=words):
        cloud.launch(spec)
    assert lxd.query(f"/1.0/instances/{spec.hostname}") == before
    lxd.lxc("delete", spec.hostname)


def test_a_missing_image_is_permanent_and_has_a_cure(lxd, cloud):
    with pytest.raises(PermanentFailure, match=f"not found; .* alias juju/debian@13/{ARCH}$"):
        cloud.launch(machine(base=parse_base("debian@13")))
    with pytest.raises(PermanentFailure, match=r"Image not provided.*; .* image 0123456789ab"):
        cloud.launch(machine("image-id=0123456789ab"))
    assert lxd.names() == []


@contextlib.contextmanager
def image_server(folder):
    """A simplestreams server on loopback, which offers the idle image as Ubuntu 24.04."""
    packed = gzip.compress(write_idle_image(folder / "idle.tar").read_bytes(), 1)
    (folder / "idle.tar.gz").write_bytes(packed)
    item = {
        "ftype": "lxd_combined.tar.gz",
        "path": "idle.tar.gz",
        "sha256": hashlib.sha256(packed).hexdigest(),
        "size": len(packed),
    }
    product = {"aliases": "24.04", "arch": ARCH, "versions": {"20240101": {"items": {"all": item}}}}
    (folder / "images.json").write_text(json.dumps({"products": {"idle": product}}))
    entry = {"datatype": "image-downloads", "path": "images.json", "products": ["idle"]}
    (folder / "streams/v1").mkdir(parents=True)
    (folder / "streams/v1/index.json").write_text(json.dumps({"index": {"images": entry}}))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as web:
        threading.Thread(target=web.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{web.server_port}"
        finally:
            web.shutdown()


def test_ubuntu_comes_from_an_image_server_whose_absence_is_transient(cloud, context, tmp_path):
    def launch_from(url, base):
        spec = replace(BY_SOCKET, config={"image-metadata-url": url})
        return LxdCloud(spec, context).launch(machine(base=parse_base(base)))

    with image_server(tmp_path) as url:
        assert launch_from(url, "ubuntu@24.04").state == "running"
        with pytest.raises(PermanentFailure, match="couldn't be found"):
            launch_from(url, "ubuntu@22.04")
    with pytest.raises(PassingFailure, match="connection refused"):
        launch_from(f"{url}/elsewhere", "ubuntu@22.04")


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (refusal("Failed to begin transaction: database is locked"), PassingFailure),
        (refusal("LXD is shutting down", 503), PassingFailure),
        ((502, b"<html>"), PassingFailure),
        (refusal("Reached maximum number of instances in project"), PermanentFailure),
        (refusal("not authorized", 403), PermanentFailure),
        ((200, b"<html>"), PermanentFailure),
        (answer(["not", "an", "operation"]), PermanentFailure),
    ],
)
def test_failures_are_sorted_into_transient_and_permanent(cloud, proxy, reply, kind):
    proxy.before = at("create", reply)
    with pytest.raises(kind):
        cloud.launch(machine())


def test_the_default_base_is_one_that_the_server_holds(cloud):
    assert cloud.runtime(None) == Runtime(DEBIAN, "3.11", ARCH)
    assert cloud.runtime(parse_base("ubuntu@22.04")).python == "3.10"


def test_machines_are_told_of_the_bridge_and_never_of_loopback(cloud):
    told = cloud.controller_addresses(["127.0.0.1:17070", "controller.test:17070"])
    assert told == [f"{GATEWAY}:17070", "controller.test:17070"]


def test_the_server_is_the_one_zone_outside_a_cluster(cloud):
    wish = partial(MachineWish, DEBIAN, parse_constraints(""))
    assert cloud.check(wish(f"zone={socket.gethostname()}")) == []
    with pytest.raises(GrigriError, match=f"it takes zone={socket.gethostname()}, machine ids"):
        cloud.check(wish("zone=elsewhere"))


def test_a_zone_of_a_simulated_cluster_is_the_target_of_the_launch(lxd, cloud, proxy):
    server = lxd.query("/1.0")
    server["environment"]["server_clustered"] = True
    members = [{"server_name": name, "status": "Online"} for name in "ab"]
    answers = {"/1.0": answer(server), "/1.0/cluster/members": answer(members)}

    def cluster(request):
        if request.step == "create":
            return refusal(f"sent to {request.url.params['target']}")
        return answers.get(request.url.path)

    proxy.before = cluster
    with pytest.raises(PermanentFailure, match="sent to b"):
        cloud.launch(machine(directive="zone=b"))


def test_a_listing_that_could_not_load_an_instance_does_not_lose_it(lxd, cloud, proxy, context):
    tags = [f"-c=user.grigri-controller={context.controller_uuid}", "-c=user.grigri-token=t"]
    lxd.lxc("init", "--empty", "juju-a-0", *tags)
    listing = answer([{"name": "juju-a-0", "status": "Error", "config": None}])
    proxy.before = lambda request: listing if request.url.path == "/1.0/instances" else None
    assert [(each.id, each.token) for each in cloud.instances()] == [("juju-a-0", "t")]


def test_instances_go_in_the_configured_project(lxd, cloud, context):
    lxd.lxc("project", "create", "ours", "-c=features.images=false", "-c=features.profiles=false")
    in_project = LxdCloud(replace(BY_SOCKET, config={"project": "ours"}), context)
    instance = in_project.launch(machine())
    assert lxd.names() == []
    assert lxd.lxc("list", "--project=ours", "-cn", "-fcsv").split() == [instance.id]
    in_project.clear()
    assert lxd.query("/1.0/instances?project=ours") == []


def test_a_project_that_does_not_exist_is_refused_and_holds_nothing(cloud, context):
    absent = LxdCloud(replace(BY_SOCKET, project="absent"), context)
    with pytest.raises(PermanentFailure, match='no project "absent"; make it'):
        absent.open()
    assert absent.instances() == []
    absent.clear()


def test_a_controller_keeps_to_the_server_that_it_began_with(cloud, context, monkeypatch, tmp_path):
    cloud.open()
    monkeypatch.setenv("LXD_DIR", str(tmp_path))
    assert LxdCloud(BY_SOCKET, context).runtime(None).base == DEBIAN


def test_an_absent_server_is_refused_with_the_cure(context, monkeypatch, tmp_path):
    monkeypatch.setenv("LXD_DIR", str(tmp_path))
    with pytest.raises(PassingFailure, match=r"unix\.socket: No such file.*; install LXD"):
        LxdCloud(BY_SOCKET, context).open()


def test_a_server_that_was_never_set_up_is_refused_with_the_cure(context, monkeypatch):
    with lxd_server(bare=True) as bare:
        monkeypatch.setenv("LXD_DIR", str(bare.folder))
        with pytest.raises(PermanentFailure, match="no root disk; run 'lxd init --auto'"):
            LxdCloud(BY_SOCKET, context).open()


def open_with(lxd, spec, context, changes):
    with lxd.network():
        cloud = LxdCloud(replace(spec, credential=spec.credential | changes), context)
        cloud.open()
        return cloud.runtime(None).base


def test_a_credential_saved_with_crlf_and_a_bom_opens_the_server(lxd, by_tls, context):
    saved = {key: "\ufeff" + pem.replace("\n", "\r\n") for key, pem in by_tls.credential.items()}
    assert open_with(lxd, by_tls, context, saved) == DEBIAN


def test_a_wrong_credential_is_refused_with_what_is_wrong(lxd, by_tls, context):
    stranger = lxd.new_identity()
    for changes, words in [
        (stranger, "does not trust"),
        ({"server-cert": stranger["client-cert"]}, "is not the credential's server-cert"),
        ({"client-key": stranger["client-key"]}, "not a PEM certificate and its key"),
        ({"server-cert": "server.crt"}, "server-cert is not a PEM certificate"),
        ({"client-key": ""}, "has no client-key"),
    ]:
        with pytest.raises(PermanentFailure, match=words):
            open_with(lxd, by_tls, context, changes)
