"""EBS volumes on the stand-in, and the manual's IAM policy, which a machine with one uses up."""

import pytest
from moto.iam.models import iam_backends

from grigri.clouds.protocol import PermanentFailure, VolumeSpec
from grigri.domain.ports import IngressRule, PortRange
from tests.support.ec2 import HANG_UP, ZONES, harness
from tests.support.ec2.access import documented_actions, needed_actions
from tests.support.ec2.harness import machine, provider

pytestmark = pytest.mark.slow

ec2, cloud = harness.ec2, harness.cloud
DATA = VolumeSpec("data-0", 1500, "")


def named(ec2, name):
    volumes = ec2.account.moto.volumes.values()
    return [each for each in volumes if each.get_filter_value("tag:grigri-volume") == name]


def test_a_volume_is_made_once_and_known_by_its_nvme_link(ec2, cloud):
    instance = cloud.launch(machine(zone=ZONES[1]))
    pool = {"volume-type": "gp3", "iops": "4000", "throughput": "250M", "encrypted": "true"}
    spec = VolumeSpec("data-0", 1500, "", pool)
    ec2.lag = 2
    ec2.fail("CreateVolume", HANG_UP, when="after")
    device = cloud.volumes().attach(spec, instance.id)

    assert provider(ec2).volumes().attach(spec, instance.id) == device
    (volume,) = named(ec2, "data-0")
    assert device == f"/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_vol{volume.id[4:]}"
    assert (volume.size, volume.volume_type, volume.zone.name) == (2, "gp3", ZONES[1])
    assert (volume.iops, volume.throughput, volume.encrypted) == (4000, 250, True)


def test_volumes_on_xen_take_the_next_free_letter(ec2, cloud):
    instance, volumes = cloud.launch(machine("instance-type=t2.micro")), cloud.volumes()
    ec2.fail("AttachVolume", HANG_UP, when="after")
    devices = [volumes.attach(VolumeSpec(name, 1, ""), instance.id) for name in ("a", "b")]
    assert devices == ["/dev/xvdf", "/dev/xvdg"]


def test_a_volume_outlives_its_instance_but_stays_in_its_zone(ec2, cloud):
    first, near, far = (cloud.launch(machine(zone=ZONES[n])) for n in (0, 0, 1))
    volumes = cloud.volumes()
    device = volumes.attach(DATA, first.id)
    cloud.release(first.id)
    assert len(cloud.instances()) == 2
    volumes.detach(DATA.name, first.id)

    with pytest.raises(PermanentFailure, match=f"--to zone={ZONES[0]}"):
        volumes.attach(DATA, far.id)
    assert volumes.attach(DATA, near.id) == device


def test_a_disowned_volume_is_all_that_clearing_leaves(ec2, cloud):
    instance, volumes = cloud.launch(machine()), cloud.volumes()
    for name in ("kept", "forgotten"):
        volumes.attach(VolumeSpec(name, 1, ""), instance.id)
    provider(ec2, "theirs").volumes().destroy("kept")
    volumes.destroy("never-made")
    volumes.detach("kept", instance.id)
    volumes.disown("kept")
    assert volumes.names() == ["forgotten"]
    cloud.clear()
    assert ec2.leftovers() == [named(ec2, "kept")[0].id]


def test_the_manuals_policy_is_exactly_what_is_used(ec2, cloud):
    iam_backends[ec2.account.id]["global"].create_instance_profile("web", "/", [])
    ingress = (IngressRule(PortRange("tcp", 80, 80), "0.0.0.0/0"),)
    instance, volumes = cloud.launch(machine("instance-role=web", ingress=ingress)), cloud.volumes()
    assert ec2.launches[instance.id]["IamInstanceProfile.Name"] == "web"
    cloud.set_ingress(instance.token, ())
    cloud.stop_instance(instance.id, instance.token)
    cloud.start_instance(instance.id, instance.token)
    for name, end in (("kept", volumes.disown), ("destroyed", volumes.destroy)):
        volumes.attach(VolumeSpec(name, 1, ""), instance.id)
        volumes.detach(name, instance.id)
        end(name)
    cloud.clear()
    assert set().union(*map(needed_actions, ec2.calls)) == documented_actions()
