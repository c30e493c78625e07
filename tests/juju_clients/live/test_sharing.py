"""Secrets and offers, through the real client."""

import pytest

RECORDING = "sharing"


@pytest.fixture(scope="module", autouse=True)
def applications(session):
    session.grigri("deploy", "db", "--channel", "14/stable")
    session.grigri("deploy", "./tests/juju_clients/charms/worker", "--to", "0")
    session.wait()


def test_a_secret_is_added_changed_shared_and_removed(session, juju):
    uri = juju("add-secret", "key", "word=first", "--info", "A key").strip()
    juju("update-secret", uri, "word=second", "--name", "token")
    juju("grant-secret", "token", "db,worker")
    assert juju("exec", "--unit", "worker/0", f"secret-get {uri} word").strip() == "second"
    [shown] = juju.json("show-secret", "token", "--reveal", "--revision", "1").values()
    assert shown["content"] == {"Data": {"word": "first"}} and len(shown["access"]) == 2
    [shown] = juju.json("show-secret", uri, "--revisions").values()
    assert [each["revision"] for each in shown["revisions"]] == [1, 2]
    assert "token" in juju("secrets") and not juju.json("secrets", "--owner", "application-db")
    juju("revoke-secret", uri, "db,worker")
    assert "not found" in juju.refused("grant-secret", "token", "db,nothing")
    juju("remove-secret", "token", "--revision", "1")
    juju("update-secret", "token", "--auto-prune")
    juju("remove-secret", uri)
    assert "token" not in session.observe("secrets")
    assert "not found" in juju.refused("show-secret", "token")


def test_offers_are_listed_and_found(juju):
    juju("offer", "db:sql")
    juju("offer", "worker:jobs", "db-jobs")
    assert list(juju.json("offers", "db")) == ["db"]
    assert list(juju.json("offers", "--application", "worker")) == ["db-jobs"]
    assert list(juju.json("offers", "--interface", "sql")) == ["db"]
    assert list(juju.json("find-offers", "--interface", "jobs")) == ["local:admin/default.db-jobs"]
    assert len(juju.json("find-offers", "--offer", "db")) == 2
    assert "For tests" in juju("show-offer", "default.db")


def test_an_offer_is_consumed_and_removed(session, juju):
    session.grigri("add-model", "other", "--no-switch")
    session.grigri("deploy", "-m", "other", "./tests/juju_clients/charms/worker")
    juju("consume", "-m", "other", "default.db", "far")
    session.grigri("integrate", "-m", "other", "worker", "far")
    session.wait("-m", "other")
    session.wait()
    assert "admin/default.db" in juju("status", "-m", "other")
    assert juju.json("show-status-log", "-m", "other", "--type", "saas", "far")
    assert list(juju.json("offers", "--connected-user", "admin")) == ["db"]
    assert "1/1" in juju("offers", "--format", "summary")
    assert "offer has 1 relation" in juju.refused("remove-offer", "db")
    juju("remove-saas", "-m", "other", "far")
    session.wait("-m", "other")
    juju("remove-offer", "db", "db-jobs", "--force", "--yes")
    assert "db" not in session.observe("offers", "--format", "json")
