"""CloudSigma through the command line, against the stand-in. Nothing boots there."""

import json

import pytest

from tests.support.cli import Grigri
from tests.support.cloudsigma import CloudSigma
from tests.support.waiting import eventually


@pytest.fixture
def service(tmp_path):
    with CloudSigma(tmp_path) as running:
        yield running


@pytest.fixture
def grigri(service, tmp_path, cache):
    command, spec = Grigri(tmp_path / "data", cache), service.spec
    cloud = {"type": "cloudsigma", "endpoint": spec.endpoint, **spec.config}
    both = {"clouds": {"sigma": cloud}, "credentials": {"sigma": {"ops": spec.credential}}}
    (tmp_path / "sigma.yaml").write_text(json.dumps(both))
    command("add-cloud", "sigma", "-f", tmp_path / "sigma.yaml")
    command("add-credential", "sigma", "-f", tmp_path / "sigma.yaml")
    yield command
    command.kill_controllers()


def test_a_machine_gets_a_server_and_destroying_leaves_nothing(service, grigri):
    grigri("bootstrap", "sigma", "--here", "--add-model", "web")
    assert "no image of debian@13" in grigri.refused("add-machine", "--base", "debian@13")
    grigri("add-machine", "--constraints", "cores=2")
    eventually(lambda: grigri.status()["machines"]["0"]["machine-status"]["current"] == "running")
    machine = grigri.status()["machines"]["0"]
    assert "cores=2" in machine["hardware"]
    assert service.account.user_data(machine["instance-id"]).startswith(b"#cloud-config")
    grigri("destroy-controller", "sigma", "--destroy-all-models", "--no-prompt")
    assert service.account.servers == service.account.drives == {}
