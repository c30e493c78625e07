"""One account in moto, stocked with images and a few of its instance types."""

import functools
import itertools
import os
from datetime import datetime
from unittest.mock import patch
from urllib.parse import urlencode

from moto.ec2.models import ec2_backends
from moto.ec2.models.amis import Ami
from moto.moto_server.werkzeug_app import create_backend_app

from tests.support.ec2.access import REGION

ZONES = [f"{REGION}{letter}" for letter in "abc"]
TYPES = [
    *("t2.micro", "t3.nano", "t3.micro", "t3a.micro", "t3a.medium", "t4g.micro", "m1.small"),
    *("c5.large", "c5.metal", "c5a.2xlarge", "c8i.large", "m5.large", "m5d.large", "r5.large"),
    *("m5.2xlarge", "g4dn.xlarge", "mac1.metal"),
]
_CANONICAL, _DEBIAN, _STRANGER = "099720109477", "136693071363", "666666666666"
_NOBLE = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04"
IMAGES = {
    "ami-0000a001": (_CANONICAL, f"{_NOBLE}-amd64-server-20250101"),
    "ami-0000a002": (_CANONICAL, f"{_NOBLE}-amd64-server-20250601"),
    "ami-0000a003": (_CANONICAL, f"{_NOBLE}-arm64-server-20250601"),
    "ami-0000a004": (_CANONICAL, "ubuntu/images/hvm-ssd/ubuntu-jammy-22.04-amd64-server-20250601"),
    "ami-0000d012": (_DEBIAN, "debian-12-amd64-20250601-2130"),
    "ami-0000db12": (_DEBIAN, "debian-12-backports-amd64-20250701-2160"),
    "ami-0000d013": (_DEBIAN, "debian-13-amd64-20250901-2222"),
    "ami-0000bad0": (_STRANGER, f"{_NOBLE}-amd64-server-20991231"),
}
_numbers = itertools.count(100_000_000_000)
_same_for_all = {}  # moto is slow to answer these.
_application = functools.cache(lambda: create_backend_app("ec2"))


class Account:
    def __init__(self):
        self.id = str(next(_numbers))
        with patch.dict(os.environ, MOTO_EC2_LOAD_DEFAULT_AMIS="false"):
            self.moto = ec2_backends[self.id][REGION]
        for day, (image, (owner, name)) in enumerate(IMAGES.items(), 1):
            self.moto.amis[image] = Ami(
                self.moto,
                image,
                name=name,
                owner_id=owner,
                public=True,
                architecture="arm64" if "arm64" in name else "x86_64",
                virtualization_type="hvm",
                creation_date=datetime(2025, 1, day),
                root_device_type="ebs",
                root_device_name="/dev/xvda" if owner == _DEBIAN else "/dev/sda1",
            )

    def ask(self, call):
        """moto's own answer: its status and its XML."""
        if not call["Action"].startswith("DescribeInstanceType"):
            return self._ask(call)
        question = urlencode(call)
        if question not in _same_for_all:
            _same_for_all[question] = self._ask(call)
        return _same_for_all[question]

    def _ask(self, call):
        scope = f"AWS4-HMAC-SHA256 Credential=STANDIN/20250101/{REGION}/ec2/aws4_request"
        reply = (
            _application()
            .test_client()
            .post(
                "/",
                data=urlencode(call | _narrowing(call)),
                content_type="application/x-www-form-urlencoded",
                headers={"x-moto-account-id": self.id, "Authorization": scope},
            )
        )
        return reply.status_code, reply.data

    def instances(self):
        return [each for each in self.moto.all_instances() if each.state != "terminated"]

    def groups_of(self, instance):
        return [group for nic in instance.nics.values() for group in nic.group_set]

    def groups(self):
        return [each for each in self.moto.describe_security_groups() if each.name != "default"]


def _narrowing(call):
    """moto would take seconds to write out all that a region has."""

    def only(name, values, number):
        listed = {f"Filter.{number}.Value.{n}": value for n, value in enumerate(values, 1)}
        return {f"Filter.{number}.Name": name, **listed}

    free = 1 + sum(name.startswith("Filter.") and name.endswith(".Name") for name in call)
    return {
        "DescribeAvailabilityZones": only("zone-name", ZONES, free),
        "DescribeInstanceTypeOfferings": only("instance-type", TYPES, free),
        "DescribeInstanceTypes": {f"InstanceType.{n}": name for n, name in enumerate(TYPES, 1)},
    }.get(call["Action"], {})
