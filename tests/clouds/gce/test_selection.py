"""What a wished machine comes to on GCE, and what is refused before anything is stored."""

import pytest

from grigri.clouds.protocol import VolumeSpec
from grigri.domain.bases import parse_base
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import GrigriError, NotFound
from tests.support.gce.fixtures import (  # noqa: F401
    cloud_fixture,
    machine,
    provider,
    service_fixture,
)
from tests.support.gce.offerings import HOME, ZONES

NOBLE = "ubuntu-2404-lts-amd64"
OWN = "debian-with-cloud-init"


def wish(constraints="", base="ubuntu@24.04", **fields):
    return MachineWish(parse_base(base), parse_constraints(constraints), **fields)


@pytest.mark.parametrize(
    ("constraints", "fields", "kind", "family"),
    [
        ("", {}, "e2-micro", NOBLE),
        ("mem=2G", {"base": parse_base("ubuntu@22.04")}, "e2-small", "ubuntu-2204-lts"),
        ("cores=1", {}, "e2-medium", NOBLE),
        (f"cores=2 image-id={OWN}-v1", {}, "e2-highcpu-2", OWN),
        (f"mem=8G image-id={HOME}/global/images/family/{OWN}", {}, "e2-standard-4", OWN),
        ("arch=arm64", {}, "t2a-standard-1", "ubuntu-2404-lts-arm64"),
        ("instance-type=c4-highcpu-2", {}, "c4-highcpu-2", NOBLE),
        ("", {"container": "kvm"}, "n1-standard-1", NOBLE),
    ],
)
@pytest.mark.slow
def test_the_cheapest_type_that_fits_boots_its_bases_image(
    service, cloud, constraints, fields, kind, family
):
    made = service.compute.instance(cloud.launch(machine(constraints, zone=ZONES[1], **fields)).id)
    (disk,) = service.compute.all("disks")
    assert made["machineType"].endswith(f"/{kind}")
    assert disk["sourceImage"].endswith(f"/{family}-v1")
    nests = made.get("advancedMachineFeatures", {}).get("enableNestedVirtualization", False)
    assert nests == ("container" in fields)


def test_zones_are_those_that_are_up_allowed_and_offer_the_type(service, cloud):
    service.compute.look_up(f"zones/{ZONES[2]}")["status"] = "DOWN"
    assert cloud.zones(wish()) == ZONES[:2]
    assert cloud.zones(wish("arch=arm64")) == [ZONES[1]]
    assert cloud.zones(wish(f"zones={ZONES[0]},{ZONES[2]}")) == [ZONES[0]]
    service.calls.clear()
    assert cloud.zones(wish(directive=f"zone={ZONES[1]}")) == [ZONES[1]]
    assert service.calls == []
    with pytest.raises(GrigriError, match=f"down: {ZONES[2]}"):
        cloud.check(wish(directive=f"zone={ZONES[2]}"))


REFUSALS = {
    "no zone": wish("zones=europe-west1-b"),
    "outside the constraint": wish(f"zones={ZONES[0]}", directive=f"zone={ZONES[1]}"),
    "no instance type here": wish("mem=1T"),
    "try e2-small": wish("instance-type=e2-smal"),
    "e2-small cannot virtualise": wish("instance-type=e2-small", container="kvm"),
    "no type that can virtualise": wish("arch=arm64", container="kvm"),
    "no official image of debian@12 with cloud-init": wish(base="debian@12"),
    'no image "lost"': wish("image-id=lost"),
    "not an image-id": wish("image-id=../x"),
    "is amd64, not arm64": wish(f"arch=arm64 image-id=family/{OWN}"),
    "not a disk type": wish("root-disk-source=tape"),
    "at most 64T": wish("root-disk=1P"),
    'no network "lost"': wish(settings={"vpc-id": "lost"}),
    '"My/Net"': wish(settings={"vpc-id": "My/Net"}),
    "no subnet in us-east1": wish(settings={"vpc-id": "bare"}),
    '"Team=web" of resource-tags': wish(settings={"resource-tags": "Team=web"}),
}


@pytest.mark.parametrize("words", REFUSALS)
@pytest.mark.slow
def test_what_cannot_work_is_refused_with_its_cause(cloud, words):
    with pytest.raises(GrigriError, match=words):
        cloud.check(REFUSALS[words])


def test_a_controller_with_only_a_loopback_address_is_refused(cloud):
    with pytest.raises(GrigriError, match="no address that its machines can reach"):
        cloud.controller_addresses(["127.0.0.1:17070"])


def test_an_unknown_region_is_refused_with_the_known_ones(service):
    with pytest.raises(NotFound, match="use one of europe-west1, us-east1"):
        provider(service, region="mars1").open()


@pytest.mark.parametrize(
    ("kind", "disk_type", "maintenance"),
    [
        ("e2-small", "pd-standard", None),
        ("c4-highcpu-2", "hyperdisk-balanced", None),
        ("g2-standard-4", "pd-balanced", "TERMINATE"),
    ],
)
def test_a_series_gets_the_disks_and_the_maintenance_that_it_supports(
    service, cloud, kind, disk_type, maintenance
):
    instance = cloud.launch(machine(f"instance-type={kind}", zone=ZONES[0]))
    cloud.volumes().attach(VolumeSpec("data", 1024, "/unused", {}), instance.id)
    made = service.compute.instance(instance.id)
    assert made.get("scheduling", {}).get("onHostMaintenance") == maintenance
    assert service.compute.look_up(f"zones/{ZONES[0]}/disks/data")["type"].endswith(disk_type)
