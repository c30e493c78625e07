"""A fresh stand-in and a provider for it, for the tests of the provider."""

import uuid
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from grigri.clouds.gce.cloud import GceCloud
from grigri.clouds.protocol import CloudContext, LaunchSpec
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.constraints import parse_constraints
from grigri.domain.ports import IngressRule, PortRange
from tests.support.gce import gce_stand_in
from tests.support.gce.offerings import ZONES

MODEL = "5a0c8f34-6c0e-4d0b-9d55-2f1f6f0b7a11"
SSH = IngressRule(PortRange("tcp", 22, 22), "0.0.0.0/0")


@pytest.fixture(name="service")
def service_fixture(monkeypatch):
    # Neither the client's retries nor the waits for an operation need pause here.
    monkeypatch.setattr("googleapiclient.http.time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setattr("grigri.clouds.gce.api.FIRST_PAUSE", 0)
    with gce_stand_in() as service:
        yield service


@pytest.fixture(name="cloud")
def cloud_fixture(service):
    return provider(service)


def provider(service, controller="ours", **changes):
    return GceCloud(replace(service.spec, **changes), CloudContext(controller, Path(), Path()))


def machine(constraints="", **changes):
    wanted = parse_constraints(constraints)
    spec = LaunchSpec(str(uuid.uuid4()), MODEL, "0", "juju-0b7a11-0", DEFAULT_BASE, wanted, "true")
    return replace(spec, **{"zone": ZONES[0], "ingress": (SSH,)} | changes)
