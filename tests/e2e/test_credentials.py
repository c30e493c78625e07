"""The credentials of real clouds, added from a file or found on the host."""

import json
import os

import pytest

from tests.support.cli import Grigri

KEY = json.dumps({"client_email": "a@example.com", "private_key": "k", "project_id": "p"})


@pytest.fixture
def client(tmp_path, cache, monkeypatch):
    for name in [
        each for each in os.environ if each.startswith(("AWS", "GOOGLE", "CLOUDSDK", "LXD"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    return Grigri(tmp_path / "data", cache)


def held(command, cloud, *where):
    (place,) = command.json("credentials", "--show-secrets", *where).values()
    return place[cloud]


def test_a_google_key_is_stored_by_its_content(client, tmp_path):
    (tmp_path / "key.json").write_text(KEY, "utf-8-sig")
    text = "credentials: {google: {me: {auth-type: jsonfile, file: ~/key.json}}}"
    (tmp_path / "me.yaml").write_text(text)
    client("add-credential", "google", "-f", "~/me.yaml")
    assert held(client, "google")["cloud-credentials"]["me"]["details"] == {"file": KEY}


def test_a_cloud_that_cannot_work_is_not_added(client, tmp_path):
    clouds = {"old": {"type": "joyent"}, "rack": {"type": "maas"}}
    clouds["far"] = {"type": "ec2", "auth-types": ["userpass"]}
    (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": clouds}))
    for name, cause in [("old", "has closed"), ("rack", "no endpoint"), ("far", "use access-key")]:
        assert cause in client.refused("add-cloud", name, "~/clouds.yaml")
    assert not (client.data / "clouds.yaml").exists()


def test_the_credentials_that_are_chosen_are_saved(client, tmp_path):
    assert "No cloud credentials found." in client.run("autoload-credentials").stderr
    assert "name one of ec2" in client.refused("autoload-credentials", "openstack")
    (tmp_path / ".aws").mkdir()
    profile = "[{0}]\naws_access_key_id = {0}\naws_secret_access_key = SECRET\n"
    (tmp_path / ".aws/credentials").write_text(profile.format("a") + profile.format("b"))
    (tmp_path / ".aws/config").write_text("[default]\nregion = eu-west-1\n")

    done = client.run("autoload-credentials", "aws", stdin="7\n1\ngoogle\n2\n\nQ\n")
    assert done.returncode == 0 and "SECRET" not in done.stderr + done.stdout
    for words in ("between 1 and 2", 'not compatible with "gce"', '"b" (existing, will overwrite)'):
        assert words in done.stderr
    saved = held(client, "aws")
    assert (list(saved["cloud-credentials"]), saved["default-region"]) == (["b"], "eu-west-1")


def test_a_credential_that_is_found_can_go_to_a_controller_alone(controller, client, tmp_path):
    there = ("--controller", "local")
    clouds = {"clouds": {"found": {"type": "maas", "endpoint": "http://127.0.0.1:1/MAAS"}}}
    (tmp_path / "clouds.yaml").write_text(json.dumps(clouds))
    (tmp_path / ".maasrc").write_text('{"OAuth": "a:b:c"}')
    controller("add-cloud", "found", "~/clouds.yaml", *there)
    try:
        controller("autoload-credentials", *there, stdin="1\nfound\n")
        (credential,) = held(controller, "found", *there)["cloud-credentials"].values()
        assert credential["details"] == {"maas-oauth": "a:b:c"}
        assert controller.json("credentials", "--client") == {}
    finally:
        controller("remove-cloud", "found", *there)
