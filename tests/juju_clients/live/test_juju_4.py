"""Juju 4's client takes a model through its life."""

import zipfile

import pytest

from tests.juju_clients.sites import ROOT

RECORDING = "juju_4"
CHARMS = ROOT / "tests/juju_clients/charms"


@pytest.fixture(scope="module")
def juju(session):
    return session.program("juju", "TEST_JUJU_4")


def packed_worker(folder):
    """This client deploys no folder, and no charm without a manifest."""
    with zipfile.ZipFile(folder / "worker.charm", "w") as archive:
        for file in (*(CHARMS / "worker").iterdir(), CHARMS / "blog" / "manifest.yaml"):
            archive.write(file, file.name)
    return archive.filename


def test_a_model_is_added_and_deployed_to(session, juju):
    juju("add-model", "shop", "--config", "logging-config=<root>=INFO")
    juju("deploy", "db", "--channel", "14/stable")
    juju("deploy", packed_worker(session.folder), "--to", "0")
    juju("integrate", "db", "worker")
    session.wait("-m", "shop")
    status = juju.json("status")
    assert status["applications"]["db"]["units"]["db/0"]["workload-status"]["current"] == "active"
    assert "worker:sql" in juju("status", "--relations")
    assert "shop*" in juju("models")


def test_an_application_is_configured_and_runs_an_action(session, juju):
    juju("config", "db", "port=6000")
    assert juju("config", "db", "port").strip() == "6000"
    assert session.observe("config", "-m", "shop", "db", "port").strip() == "6000"
    assert "greeting: hello you" in juju("run", "worker/0", "greet", "name=you")


def test_a_model_is_destroyed(session, juju):
    juju("destroy-model", "shop", "--no-prompt")
    assert [each["short-name"] for each in juju.json("models")["models"]] == [
        "controller",
        "default",
    ]
