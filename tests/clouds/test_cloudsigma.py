"""CloudSigma's own cases, against the stand-in: alone, and under the real provisioner."""

import uuid
from dataclasses import replace

import pytest
from libcloud.common.cloudsigma import API_ENDPOINTS_2_0

from grigri.clouds.cloudsigma.descriptor import DESCRIPTOR
from grigri.clouds.factory import make_cloud
from grigri.clouds.protocol import CloudContext, LaunchSpec, PassingFailure, PermanentFailure
from grigri.domain.bases import DEFAULT_BASE, parse_base
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import GrigriError
from grigri.store.database import sqlite_url
from grigri.wire.machines import AddMachines, RemoveMachines
from tests.support.cloudsigma import CloudSigma
from tests.support.cloudsigma.account import GIB, LIBRARY, Refusal
from tests.support.world import World

pytestmark = pytest.mark.slow


@pytest.fixture
def service(tmp_path):
    with CloudSigma(tmp_path) as running:
        yield running


@pytest.fixture
def cloud(service, tmp_path):
    return make_cloud(service.spec, CloudContext("ours", tmp_path, tmp_path / "socket"))


@pytest.fixture
def world(cloud, tmp_path):
    made = World(sqlite_url(tmp_path / "store.db"), cloud=cloud)
    made.boots, cloud.running = False, {}
    cloud.controller_addresses = lambda _: ["192.0.2.1:17070"]
    return made


def machine(constraints="", **more):
    token, wanted = str(uuid.uuid4()), parse_constraints(constraints)
    return LaunchSpec(token, "model", "0", "host-0", DEFAULT_BASE, wanted, "", "#", **more)


def held(service):
    return len(service.account.servers), len(service.account.drives)


def test_the_public_cloud_has_the_regions_that_libcloud_knows():
    (public,) = DESCRIPTOR.public_clouds
    assert {region.name for region in public.regions} == API_ENDPOINTS_2_0.keys()


@pytest.mark.parametrize(
    ("constraints", "cores", "mem", "disk", "image"),
    [
        ("", 1, 1, 10, "Ubuntu 24.04 LTS"),
        ("cores=3 mem=5G root-disk=40G", 3, 5, 40, "Ubuntu 24.04 LTS"),
        ("mem=1M root-disk=1G", 1, 0.25, 3, "Ubuntu 24.04 LTS"),
        (f"instance-type=medium-2 image-id={LIBRARY[5]['uuid']}", 2, 4, 10, "Debian 12.5"),
    ],
)
def test_a_server_is_as_small_as_its_constraints_allow(
    service, cloud, constraints, cores, mem, disk, image
):
    spec = machine(constraints, settings={"resource-tags": "team=web"})
    server = service.account.servers[cloud.launch(spec).id]
    (drive,) = service.account.drives.values()
    assert (server["smp"], server["mem"], drive["size"]) == (cores, mem * GIB, disk * GIB)
    assert drive["meta"]["description"] == image
    marks = {"team": "web", "grigri-model": "model", "grigri-machine": "0"}
    assert marks.items() <= server["meta"].items()


def test_what_cannot_be_had_is_refused_before_anything_is_made(service, cloud):
    plain = MachineWish(DEFAULT_BASE, parse_constraints(""))
    for change, cause in [
        ({"constraints": parse_constraints("cores=41")}, "at most cores=40"),
        ({"constraints": parse_constraints("instance-type=smal-1")}, "try small-1"),
        ({"constraints": parse_constraints("image-id=none")}, 'no image "none"'),
        ({"base": parse_base("debian@1")}, "no image of debian@1 "),
        ({"settings": {"resource-tags": f"{'k' * 33}=v"}}, "limit of 32"),
    ]:
        with pytest.raises(GrigriError, match=cause):
            cloud.check(replace(plain, **change))
    assert service.changes == 0


@pytest.mark.parametrize(
    ("status", "kind", "failure"),
    [
        (402, "billing", PermanentFailure),
        (400, "validation", PermanentFailure),
        (403, "concurrency", PassingFailure),
        (429, "permission", PassingFailure),
        (503, "backend", PassingFailure),
    ],
)
def test_a_refusal_is_sorted_and_keeps_its_words(service, cloud, status, kind, failure):
    service.refusals["GET"] = Refusal(status, kind, "In its own words")
    with pytest.raises(failure, match="In its own words"):
        cloud.instances()


def test_a_gateway_page_is_a_transient_failure(service, cloud):
    service.refusals["GET"] = page = Refusal(502, "", "")
    page.body = "<html>Bad Gateway</html>"
    with pytest.raises(PassingFailure):
        cloud.instances()


def test_a_cloud_that_cannot_be_opened_says_why(service, cloud):
    for change, cause in [
        ({"credential": service.spec.credential | {"password": "x"}}, "refused the credential"),
        ({"config": {}}, "not trusted"),
        ({"endpoint": service.spec.endpoint.replace("https", "http")}, "no CloudSigma endpoint"),
    ]:
        with pytest.raises(PermanentFailure, match=cause):
            make_cloud(replace(service.spec, **change), cloud.context).open()


@pytest.mark.parametrize(
    "step", range(1, 7), ids=["clone", "create", "start", "stop", "delete", "wipe"]
)
def test_a_reply_lost_at_any_step_leaves_one_server_and_then_nothing(service, world, step):
    service.lose_reply_to = step
    world.call(AddMachines())
    world.advance(60)
    assert held(service) == (1, 1)
    assert world.machine("0")["machine-status"]["current"] == "running"
    world.call(RemoveMachines(("0",), force=True))
    world.advance(60)
    assert held(service) == (0, 0) and service.changes >= step


def test_a_launch_that_is_refused_half_way_is_shown_and_leaves_no_drive(service, world):
    service.refusals["POST /servers/"] = Refusal(402, "billing", "Insufficient funds")
    world.call(AddMachines())
    world.advance(30)
    assert "Insufficient funds" in str(world.machine("0"))
    assert held(service) == (0, 0)


def test_a_server_that_vanishes_is_shown_and_its_drive_goes_with_the_machine(service, world):
    world.call(AddMachines())
    world.advance(10)
    (key,) = service.account.servers
    service.account.servers[key]["status"] = "stopped"
    service.account.answer("DELETE", ["servers", key], {}, None)
    world.advance(130)
    assert world.machine("0")["machine-status"]["current"] != "running"
    world.call(RemoveMachines(("0",), force=True))
    world.advance(70)
    assert held(service) == (0, 0)


def test_clearing_takes_a_stray_clone_and_spares_what_others_made(service, cloud):
    for number in range(5):
        service.account.create({"name": f"{number}", "cpu": 2000, "mem": GIB, "vnc_password": "x"})
    ours = service.account.servers[cloud.launch(machine()).id]
    attached = service.account.clone(LIBRARY[3]["uuid"], {"name": "data"})
    ours["drives"].append({"drive": {"uuid": attached["uuid"]}})
    service.lose_reply_to = service.changes + 1
    with pytest.raises(PassingFailure):
        cloud.launch(machine())
    cloud.clear()
    assert held(service) == (5, 1) and attached["uuid"] in service.account.drives
