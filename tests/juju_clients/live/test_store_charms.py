"""The real client deploys and refreshes from a store, and relates across models."""

import pytest

RECORDING = "store-charms"


@pytest.fixture
def running(session, juju):
    def running(name="db"):
        session.wait()
        application = juju.json("status")["applications"][name]
        [unit] = application["units"].values()
        return application["charm-channel"], unit["workload-status"]["message"]

    return running


def test_a_dry_run_changes_nothing(juju):
    said = juju.run("deploy", "db", "--channel", "14/edge", "--dry-run").stderr
    assert "revision 5 in channel 14/edge" in said and "would be deployed" in said
    assert '"colour"' in juju.refused(
        "deploy", "db", "--channel", "14/edge", "--dry-run", "--config", "colour=red"
    )
    assert not juju.json("status")["applications"]
    assert "nothing" in juju.refused("deploy", "nothing")


def test_charm_resources(juju):
    [seed] = juju.json("charm-resources", "db", "--channel", "14/edge")
    assert (seed["name"], seed["revision"], seed["size"]) == ("seed", 3, 5)


def test_deploy_a_revision(session, juju, running):
    juju(
        *("deploy", "db", "--channel", "14/stable", "--revision", "1", "--base", "ubuntu@24.04"),
        *("--resource", "seed=1", "--config", "port=1", "--trust"),
    )
    assert running() == ("14/stable", "r1 seed1")
    assert juju.json("resources", "db")["resources"][0]["revision"] == "1"
    session.observe("config", "db")


def test_refresh(session, juju, running):
    juju("refresh", "db")
    assert running() == ("14/stable", "r2 seed2")
    assert "already up-to-date" in juju.run("refresh", "db").stderr
    juju("refresh", "db", "--channel", "14/edge")
    assert running() == ("14/edge", "r5 seed3")
    juju("refresh", "db", "--revision", "2", "--resource", "seed=1")
    assert running() == ("14/edge", "r2 seed1")
    juju("refresh", "db", "--base", "ubuntu@22.04")
    assert running() == ("14/edge", "r4 seed3")
    session.observe("export-bundle")


def test_deploy_with_an_own_file_which_outlasts_a_refresh(session, juju, running):
    (seed := session.folder / "seed.txt").write_text("own")
    juju("deploy", "db", "other", "--channel", "14/stable", "--to", "0", f"--resource=seed={seed}")
    juju("refresh", "other", "--switch", "ch:db", "--channel", "14/edge")
    assert running("other") == ("14/edge", "r5 own")


def test_a_relation_to_an_offer(session, juju):
    session.grigri("offer", "db:sql")
    session.grigri("add-model", "shop", "--no-switch")
    juju("deploy", "-m", "shop", "./tests/juju_clients/charms/blog")
    juju("integrate", "-m", "shop", "blog", "admin/default.db")
    session.wait("-m", "shop")

    def relation():
        [offer] = juju.json("offers").values()
        [connection] = offer["connections"]
        return connection["relation-id"], connection["status"]["current"]

    juju("suspend-relation", relation()[0], "--message", "paused")
    session.wait()
    assert relation()[1] == "suspended"
    juju("resume-relation", relation()[0])
    session.wait()
    assert relation()[1] == "joined"


def test_model_settings(session, juju):
    juju("model-config", "update-status-hook-interval=10m", "logging-config=<root>=DEBUG")
    assert juju("model-config", "update-status-hook-interval").strip() == "10m"
    juju("model-config", "--reset", "update-status-hook-interval")
    juju(
        "model-config",
        "--file",
        "-",
        "--ignore-read-only-fields",
        stdin=juju("model-config", "--format", "yaml"),
    )
    assert juju.json("model-config")["logging-config"]["Source"] == "model"
    juju("set-model-constraints", "mem=1G")
    assert juju("model-constraints").strip() == session.observe("model-constraints").strip()
