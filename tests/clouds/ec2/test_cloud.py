"""The EC2 provider against its stand-in: what it launches, and how it meets faults."""

import gzip
import random
import threading
from dataclasses import replace

import pytest
from botocore.session import Session

from grigri.clouds.ec2 import session
from grigri.clouds.ec2.descriptor import DESCRIPTOR
from grigri.clouds.protocol import PassingFailure, PermanentFailure, ZoneFull
from grigri.domain.bases import DEFAULT_BASE, parse_base
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import GrigriError
from grigri.domain.ports import IngressRule, parse_port_range
from tests.support.ec2 import HANG_UP, THROTTLED, ZONES, Refusal, harness
from tests.support.ec2.access import CREDENTIAL
from tests.support.ec2.harness import machine, provider

pytestmark = pytest.mark.slow

ec2, cloud = harness.ec2, harness.cloud


def wish(constraints="", base=DEFAULT_BASE, **more):
    return MachineWish(base, parse_constraints(constraints), **more)


def rule(ports, cidr):
    return IngressRule(parse_port_range(ports), cidr)


def test_the_cheapest_type_and_the_publishers_newest_image_are_launched(ec2, cloud):
    for constraints, base, expected in [
        ("", "ubuntu@24.04", ("t3a.micro", "ami-0000a002")),
        ("mem=512M", "ubuntu@22.04", ("t3.nano", "ami-0000a004")),
        ("mem=16G", "debian@12", ("r5.large", "ami-0000d012")),
        ("cores=8", "debian@13", ("c5a.2xlarge", "ami-0000d013")),
        ("arch=arm64", "ubuntu@24.04", ("t4g.micro", "ami-0000a003")),
        ("image-id=ami-0000a003", "ubuntu@24.04", ("t4g.micro", "ami-0000a003")),
        ("instance-type=g4dn.xlarge", "ubuntu@24.04", ("g4dn.xlarge", "ami-0000a002")),
    ]:
        call = ec2.launches[cloud.launch(machine(constraints, base=parse_base(base))).id]
        assert (call["InstanceType"], call["ImageId"]) == expected


def test_the_launch_call_itself_carries_the_token_the_tags_and_the_constraints(ec2, cloud):
    constraints = "root-disk=20100M root-disk-source=gp3 allocate-public-ip=false"
    spec = machine(constraints, settings={"resource-tags": "team=blue"}, zone=ZONES[1])
    instance = cloud.launch(spec)

    call = ec2.launches[instance.id]
    assert call["ClientToken"] == spec.token
    assert call["MetadataOptions.HttpTokens"] == "required"
    assert {tag["key"]: tag["value"] for tag in ec2.instances()[0].get_tags()} == {
        "Name": "juju-0",
        "team": "blue",
        "grigri-controller": "0" * 32,
        "grigri-model": spec.model_uuid,
        "grigri-machine": "0",
        "grigri-token": spec.token,
    }
    (root,) = ec2.account.moto.volumes.values()
    assert (root.size, root.volume_type) == (20, "gp3")
    assert call["NetworkInterface.1.AssociatePublicIpAddress"] == "false"
    hardware = {"arch": "amd64", "cores": "2", "mem": "1024M", "availability-zone": ZONES[1]}
    assert instance.hardware == hardware


def test_what_cannot_work_is_refused_with_its_reason_and_nothing_is_made(ec2, cloud):
    for wanted, words in [
        (wish(directive="bogus"), 'no placement "bogus"; it takes zone=ZONE, subnet='),
        (wish(directive="zone=mars"), 'no zone "mars" here; use us-east-1a, us-east-1b'),
        (wish(directive="subnet=none"), 'has no subnet "none"; use subnet-'),
        (wish(f"zones={ZONES[0]}", directive=f"zone={ZONES[1]}"), "no subnet of vpc-"),
        (wish(settings={"vpc-id": "vpc-1"}), 'no VPC "vpc-1"; set the model\'s vpc-id to vpc-'),
        (wish("instance-type=t3.mikro"), "try t3.micro"),
        (wish("instance-type=mac1.metal"), "no instance type"),
        (wish("cores=96"), "no instance type here meets"),
        (wish("image-id=ami-00000000"), "has no image ami-00000000"),
        (wish("image-id=ubuntu"), "is not an AMI's id"),
        (wish("image-id=ami-0000a003 arch=amd64"), "is arm64, not amd64"),
        (wish(base=parse_base("centos@9")), "no official image of centos@9"),
        (wish("root-disk-source=tape"), 'no root-disk-source "tape"'),
        (wish("instance-role=auto"), "make an instance profile"),
    ]:
        with pytest.raises(GrigriError) as refusal:
            cloud.check(wanted)
        assert words in str(refusal.value)
    assert all(call["Action"].startswith("Describe") for call in ec2.calls)


def test_nested_virtualisation_is_asked_for_only_where_it_is_needed(ec2, cloud):
    for name, expected in [("c8i.large", "enabled"), ("c5.metal", None)]:
        instance = cloud.launch(machine(f"instance-type={name}", container="kvm"))
        assert ec2.launches[instance.id].get("CpuOptions.NestedVirtualization") == expected


def test_a_subnet_of_the_models_vpc_is_named_by_id_range_or_name(ec2, cloud):
    moto = ec2.account.moto
    vpc = moto.create_vpc("10.9.0.0/16")
    moto.create_subnet(vpc.id, "10.9.1.0/24", availability_zone=ZONES[0])
    subnet = moto.create_subnet(vpc.id, "10.9.2.0/24", availability_zone=ZONES[2])
    subnet.add_tag("Name", "back")
    settings = {"vpc-id": vpc.id}

    assert cloud.zones(wish(settings=settings)) == [ZONES[0], ZONES[2]]
    for name in (subnet.id, "10.9.2.0/24", "back"):
        assert cloud.zones(wish(directive=f"subnet={name}", settings=settings)) == [ZONES[2]]
    instance = cloud.launch(machine(directive="subnet=back", zone=ZONES[2], settings=settings))
    assert instance.addresses[-1].startswith("10.9.2.")


def test_user_data_is_measured_after_it_is_compressed(ec2, cloud):
    with pytest.raises(PermanentFailure, match=r"takes 16384; shorten .* cloudinit-userdata"):
        cloud.launch(machine(user_data=random.Random(0).randbytes(17_000).hex()))
    assert ec2.leftovers() == []

    long = machine(user_data="#cloud-config\n" + "# é\n" * 20_000)
    assert gzip.decompress(ec2.user_data(cloud.launch(long).id)).decode() == long.user_data


def test_ingress_follows_the_rules_and_a_models_machines_reach_each_other(ec2, cloud):
    ssh = rule("22", "0.0.0.0/0")
    spec = machine(ingress=(ssh, rule("80", "0.0.0.0/0")))
    first, second = cloud.launch(spec), cloud.launch(machine())
    assert ec2.ingress(first.id) == {("tcp", 22, "0.0.0.0/0"), ("tcp", 80, "0.0.0.0/0")}

    rules = [ssh, rule("53-54/udp", "10.1.2.3/8"), rule("icmp", "::/0")]
    cloud.set_ingress(spec.token, rules)
    expected = {("tcp", 22, "0.0.0.0/0"), ("udp", 53, "10.0.0.0/8"), ("icmpv6", -1, "::/0")}
    assert (ec2.ingress(first.id), ec2.ingress(second.id)) == (expected, set())
    ec2.calls.clear()
    cloud.set_ingress(spec.token, rules)
    assert [call["Action"] for call in ec2.calls] == ["DescribeSecurityGroups"]

    one, other = ({group.id for group in ec2.account.groups_of(each)} for each in ec2.instances())
    (shared,) = [group for group in ec2.account.groups() if group.id in one & other]
    (members,) = shared.ingress_rules
    assert (members.ip_protocol, members.source_group["GroupId"]) == ("-1", shared.id)


def test_groups_go_after_their_instances_and_a_models_after_its_last(ec2, cloud):
    first, second = cloud.launch(machine()), cloud.launch(machine())
    cloud.release(first.id, first.token)
    cloud.tidy([first.token])
    assert len(ec2.account.groups()) == 3  # The instance is still shutting down.

    cloud.release(second.id, second.token)
    cloud.tidy([first.token])
    assert len(ec2.account.groups()) == 2
    assert cloud.instances() == []
    cloud.tidy([first.token, second.token])
    assert ec2.leftovers() == []


def test_clearing_leaves_all_that_is_anothers(ec2, cloud):
    provider(ec2, "theirs").launch(machine())
    theirs = ec2.leftovers()
    cloud.launch(machine())
    ec2.lag = 1
    cloud.launch(machine())
    provider(ec2).clear()
    assert ec2.leftovers() == theirs


@pytest.mark.parametrize("action", ["CreateSecurityGroup", "RunInstances"])
def test_a_lost_reply_makes_nothing_twice(ec2, cloud, action):
    ec2.lag = 2
    ec2.fail(action, HANG_UP, when="after")
    instance = cloud.launch(machine())
    assert [each.id for each in ec2.instances()] == [instance.id]
    assert len(ec2.account.groups()) == 2


def test_an_instance_that_is_not_listed_yet_is_neither_lost_nor_launched_again(ec2, cloud):
    spec = machine()
    ec2.before = lambda call: setattr(ec2, "lag", 99 if call["Action"] == "RunInstances" else 0)
    instance = cloud.launch(spec)
    assert cloud.find(spec.token) == cloud.instances() == [instance]

    assert provider(ec2).find(spec.token) == []
    assert provider(ec2).launch(spec).id == instance.id
    with pytest.raises(PassingFailure, match="IdempotentParameterMismatch"):
        provider(ec2).launch(replace(spec, user_data="#cloud-config\nother: true"))
    assert len(ec2.instances()) == 1
    cloud.release(instance.id, spec.token)
    assert ec2.instances() == cloud.instances() == []


def test_listings_are_read_past_empty_pages_and_throttling(ec2, cloud):
    launched = {cloud.launch(machine()).id for _ in range(3)}
    ec2.page_size = 2
    ec2.fail("DescribeInstances", THROTTLED, THROTTLED)
    seen = provider(ec2).instances()
    assert {each.id for each in seen} == launched
    assert all(each.hardware["cores"] == "2" for each in seen)


def test_a_group_that_is_not_known_everywhere_yet_is_waited_for(ec2, cloud):
    ec2.fail("RunInstances", *[Refusal("InvalidGroup.NotFound", "No such group")] * 3)
    assert [cloud.launch(machine()).id] == [each.id for each in ec2.instances()]


def test_failures_are_sorted_and_told_in_ec2s_words(ec2, cloud):
    for fault, kind, words in [
        (THROTTLED, PassingFailure, "RequestLimitExceeded: Request limit exceeded"),
        (Refusal("InternalError", "Oops", 500), PassingFailure, "InternalError: Oops"),
        (HANG_UP, PassingFailure, "EC2 did not answer"),
        (Refusal("VcpuLimitExceeded", "No more."), PermanentFailure, "No more; ask AWS"),
        (Refusal("InsufficientInstanceCapacity", "Full", 500), ZoneFull, "Full"),
        (Refusal("Unsupported", "Not in your Availability Zone"), ZoneFull, "Not in your"),
    ]:
        ec2.fail("RunInstances", *[fault] * 4)
        with pytest.raises(GrigriError, match=words) as failure:
            cloud.launch(machine())
        assert type(failure.value) is kind


def test_a_reply_that_never_comes_is_a_transient_failure(ec2, monkeypatch):
    monkeypatch.setattr(session, "REPLY_SECONDS", 0.05)
    over = threading.Event()

    def stall(_call):
        over.wait(60)
        raise HANG_UP

    ec2.before = stall
    with pytest.raises(PassingFailure, match="did not answer: Read timeout"):
        provider(ec2).instances()
    over.set()


def test_an_instance_that_ec2_ended_says_why_and_one_that_a_user_ended_is_gone(ec2, cloud):
    broken, _ = cloud.launch(machine()), cloud.launch(machine())
    first, second = ec2.instances()
    first.terminate()
    second.terminate()
    first.state_reason.code = "Client.VolumeLimitExceeded"
    first.state_reason.message = words = "Client.VolumeLimitExceeded: Volume limit exceeded"

    assert [(i.id, i.state, i.message) for i in cloud.instances()] == [(broken.id, "failed", words)]
    cloud.release(broken.id, broken.token)
    assert cloud.instances() == []


def test_a_bad_credential_is_refused_without_showing_it(ec2):
    for change, words in [
        ({"secret-key": "mistaken"}, "AuthFailure: AWS was not able to validate"),
        ({"secret-key": ""}, "keys are missing"),
        ({"access-key": "two\nlines"}, "malformed"),
        ({"auth-type": "instance-role"}, 'no auth-type "instance-role"'),
    ]:
        with pytest.raises(PermanentFailure, match=words) as refusal:
            provider(ec2, credential=CREDENTIAL | change).open()
        assert "mistaken" not in str(refusal.value)
    ec2.allowed.remove("ec2:DescribeInstances")
    with pytest.raises(PermanentFailure, match="ec2:DescribeInstances; give the credential's"):
        provider(ec2).instances()


def test_the_hosts_own_aws_settings_are_not_consulted(ec2, monkeypatch, tmp_path):
    (tmp_path / "broken").write_text("not [an ini file")
    for name, value in {
        "AWS_CONFIG_FILE": tmp_path / "broken",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "broken",
        "AWS_PROFILE": "missing",
        "AWS_ACCESS_KEY_ID": "OTHER",
        "AWS_SECRET_ACCESS_KEY": "other",
        "AWS_DEFAULTS_MODE": "unheard-of",
        "AWS_USE_FIPS_ENDPOINT": "true",
        "AWS_ENDPOINT_URL": ec2.spec.endpoint,
        "AWS_ENDPOINT_URL_EC2": ec2.spec.endpoint,
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": ec2.spec.endpoint,
    }.items():
        monkeypatch.setenv(name, str(value))

    assert provider(ec2).instances() == []
    unused = session.ec2_client(replace(ec2.spec, endpoint=""), tmp_path)
    assert unused.meta.endpoint_url == "https://ec2.us-east-1.amazonaws.com"


def test_an_account_on_the_free_plan_gets_an_eligible_type(ec2, cloud):
    ec2.free_plan, ec2.lag = True, 9  # so a controller that is restarted sends the launch again
    spec = machine()
    instance = cloud.launch(spec)
    assert ec2.launches[instance.id]["InstanceType"] == "t3.micro"
    with pytest.raises(PassingFailure, match="IdempotentParameterMismatch"):
        provider(ec2).launch(spec)
    assert len(ec2.instances()) == 1


@pytest.mark.parametrize("constraints", ["mem=16G", "instance-type=m5.large"])
def test_what_the_free_plan_cannot_give_is_refused_with_the_cure(ec2, cloud, constraints):
    ec2.free_plan = True
    with pytest.raises(PermanentFailure, match=r"Free plan.*; upgrade .* t3\.micro$"):
        cloud.launch(machine(constraints))
    assert ec2.instances() == []


def test_the_known_regions_are_botocores():
    known = {
        cloud.name: {region.name for region in cloud.regions} for cloud in DESCRIPTOR.public_clouds
    }
    for name, partition in {"aws": "aws", "aws-china": "aws-cn", "aws-gov": "aws-us-gov"}.items():
        assert known[name] == set(Session().get_available_regions("ec2", partition))


def test_a_released_instance_is_forgotten_once_it_is_no_longer_listed(ec2, cloud, monkeypatch):
    cloud._instances._released.lag_seconds = 0
    for _ in range(3):
        cloud.release(cloud.launch(machine()).id)
    assert cloud.instances() == [] and len(cloud._instances._released) == 3
    monkeypatch.setattr(cloud._instances, "_listed", lambda _: [])  # as after an hour or so
    assert cloud.instances() == [] and not cloud._instances._released
