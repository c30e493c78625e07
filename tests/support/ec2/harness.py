"""What the provider's tests share: a stand-in, a provider on it, and machines to launch."""

import uuid
from dataclasses import replace
from pathlib import Path

import pytest
from botocore.retries.standard import ExponentialBackoff

from grigri.clouds.ec2 import api
from grigri.clouds.ec2.cloud import Ec2Cloud
from grigri.clouds.protocol import CloudContext, LaunchSpec
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.constraints import parse_constraints
from tests.support.ec2 import ZONES, ec2_stand_in

MODEL = str(uuid.UUID(int=1))


@pytest.fixture
def ec2(monkeypatch):
    monkeypatch.setattr(api, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(ExponentialBackoff, "delay_amount", lambda *_: 0)
    with ec2_stand_in() as stand_in:
        yield stand_in


@pytest.fixture
def cloud(ec2):
    return provider(ec2)


def provider(ec2, controller="0" * 32, **changes):
    unused = Path("/nonexistent")
    return Ec2Cloud(replace(ec2.spec, **changes), CloudContext(controller, unused, unused))


def machine(constraints="", **changes):
    wanted, data = parse_constraints(constraints), "#cloud-config\n{}"
    spec = LaunchSpec(str(uuid.uuid4()), MODEL, "0", "juju-0", DEFAULT_BASE, wanted, "", data)
    return replace(spec, **{"zone": ZONES[0], **changes})
