"""Deploying from a simulated Charmhub. All the units share one machine."""

import pytest

from tests.support.charm_files import METADATA, zipped
from tests.support.charmhub import charmhub, stock
from tests.support.shell_charms import write_shell_charm


@pytest.fixture(scope="module")
def hub():
    with charmhub() as hub:
        stock(hub)
        yield hub


@pytest.fixture(scope="module")
def grigri(shared_model, hub):
    shared_model("model-config", f"charmhub-url={hub.url}")
    shared_model("add-machine")
    return shared_model


def origin(grigri, name):
    application = grigri.status()["applications"][name]
    return application["charm-rev"], application["charm-channel"]


def resource(grigri, name):
    [only] = grigri.json("resources", name)["resources"]
    return only


def test_a_pinned_revision_runs_with_its_resource_and_follows_its_channel(grigri, hub, tmp_path):
    def message():
        grigri.wait("db")
        return grigri.unit("db/0")["workload-status"]["message"]

    grigri("deploy", "db", "--channel=14/stable", "--revision=1", "--base=ubuntu@24.04", "--to=0")
    assert message() == "r1 seed2"
    grigri("refresh", "db")
    grigri("attach-resource", "db", "seed=1")
    assert message() == "r2 seed1"
    assert grigri("resources", "db").splitlines()[1].split() == ["seed", "store", "1"]
    (tmp_path / "empty.txt").touch()
    (tmp_path / "seed.zip").touch()
    assert "extension" in grigri.refused("attach-resource", "db", f"seed={tmp_path}/seed.zip")
    grigri("attach-resource", "db", f"seed={tmp_path}/empty.txt")
    assert message().strip() == "r2"


def test_refresh_takes_another_channel_for_the_same_base(grigri):
    grigri("deploy", "db", "older", "--base=ubuntu@22.04", "--to=0")
    assert origin(grigri, "older") == (3, "14/stable")
    assert "already up-to-date" in grigri.run("refresh", "older").stderr
    first = resource(grigri, "older")
    grigri("refresh", "older", "--channel", "edge")
    assert origin(grigri, "older") == (4, "14/edge")
    assert resource(grigri, "older")["revision"] == "3"
    grigri("refresh", "older", "--switch", "ch:amd64/db-3")
    assert (origin(grigri, "older"), resource(grigri, "older")) == ((3, "14/stable"), first)
    grigri("refresh", "older", "--rollback")
    grigri("refresh", "older", "--base", "ubuntu@24.04", "--dry-run")
    assert origin(grigri, "older") == (4, "14/edge")
    grigri("refresh", "older", "--base", "ubuntu@24.04")
    assert origin(grigri, "older") == (5, "14/edge")
    assert "already up-to-date" in grigri.run("refresh", "older").stderr


def test_an_old_url_is_read_with_a_warning(grigri, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    line = ("deploy", "cs:jammy/db-4", "old", "--resource=seed=mine.txt", "--to=0")
    done = grigri.run(*line, cwd=tmp_path)
    assert "is read as Charmhub's charm db, base ubuntu@22.04, revision 4" in done.stderr
    assert origin(grigri, "old") == (4, "14/stable")
    held = resource(grigri, "old")
    assert (held["origin"], held["size"], held["used"]) == ("upload", 4, True)
    grigri("refresh", "old", "--resource=seed=-1")
    assert resource(grigri, "old")["origin"] == "store"


def test_a_bundle_comes_from_the_store_with_its_charms_and_resources(grigri, hub):
    grigri("deploy", "shop")
    assert origin(grigri, "till")[1] == "14/edge"
    assert resource(grigri, "till")["revision"] == "1"
    fetched = list(hub.downloads)
    grigri("deploy", "shop")
    assert hub.downloads == fetched


def test_a_local_charm_is_deployed_without_its_resources(grigri, tmp_path):
    metadata = f"{METADATA}resources: {{site: {{filename: site.tar}}}}\n"
    charm = tmp_path / "demo.charm"
    charm.write_bytes(zipped({"metadata.yaml": metadata, "dispatch": "#!/bin/sh\n"}).getvalue())
    assert "has no revisions" in grigri.refused("deploy", charm, "--resource", "site=1")
    grigri("deploy", charm, "--to=0")
    assert grigri("resources", "demo").splitlines()[1].split() == ["site", "upload", "-"]


def test_a_refused_deploy_adds_nothing(grigri, hub):
    hub.add_resource("db", "seed", 8, b"good")
    hub.files["/files/db.seed_8"] = b"evil"
    refusals = {
        "--revision=1": "requires a channel for future upgrades",
        "--channel=99/edge": "no release in 99/edge",
        "--resource=seed=8": "does not match its hash",
        "--resource=other=1": 'unrecognized resource "other"',
        "--resource=seed=missing.txt": "has no file at",
    }
    for flag, said in refusals.items():
        assert said in grigri.refused("deploy", "db", "refused", flag)
    assert "refused" not in grigri.status()["applications"]


def test_an_unreachable_store_is_one_error(grigri, hub):
    grigri("model-config", "charmhub-url=http://127.0.0.1:9")
    try:
        assert 'cannot reach the store "http://127.0.0.1:9"' in grigri.refused("deploy", "db")
    finally:
        grigri("model-config", f"charmhub-url={hub.url}")


def test_a_local_charm_that_the_model_has_is_deployed_again_by_its_url(grigri, tmp_path):
    grigri("deploy", write_shell_charm(tmp_path / "demo"), "first", "--to=0")
    url = grigri.status()["applications"]["first"]["charm"]
    grigri("deploy", url, "other", "--to=0")
    assert (
        url.startswith("local:demo-") and grigri.status()["applications"]["other"]["charm"] == url
    )
    assert 'charm "local:demo-7" not found' in grigri.refused("deploy", "local:demo-7", "third")
    assert "Subnets: 1." in grigri.run("reload-spaces").stderr


def test_an_application_is_named_by_its_metadata_and_not_by_the_store(grigri, hub):
    hub.publish("listed", 1, {"metadata.yaml": METADATA.replace("demo", "inner")})
    grigri("deploy", "listed", "--to=0")
    applications = grigri.status()["applications"]
    assert "inner" in applications and "listed" not in applications
