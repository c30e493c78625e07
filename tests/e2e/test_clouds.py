"""Clouds and credentials on a client and on a controller, and where a controller listens."""

import json
import socket
import stat
from pathlib import Path

import pytest
import yaml

from grigri.client import hosted
from tests.support.cli import Grigri
from tests.support.waiting import eventually

SECRET = "1e3"  # a number to Juju's YAML, unless it is quoted


def saved(path, content):
    path.write_text(json.dumps(content))
    return path


def cloud_file(folder, name, endpoint="https://127.0.0.1:1/v3", kind="cloudsigma"):
    regions = {"north": {"endpoint": endpoint}, "south": None}
    cloud = {"type": kind, "auth-types": ["userpass"], "regions": regions}
    return saved(folder / "clouds.yaml", {"clouds": {name: cloud}})


def credential_file(folder, cloud, *names, password=SECRET):
    entry = {"auth-type": "userpass", "username": "me", "password": password}
    content = {"credentials": {cloud: dict.fromkeys(names, entry)}}
    return saved(folder / "credentials.yaml", content)


def listens_on(port):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    hosts = [row[1][:8] for row in rows if row[3] == "0A" and row[1].endswith(f":{port:04X}")]
    return [socket.inet_ntoa(bytes.fromhex(host)[::-1]) for host in hosts]


@pytest.fixture
def client(tmp_path, cache):
    command = Grigri(tmp_path / "data", cache)
    command("add-cloud", "stack", "-f", cloud_file(tmp_path, "stack"))
    return command


def test_a_client_keeps_a_cloud_until_it_is_removed(client, tmp_path):
    assert list(client.json("clouds")) == ["local", "localhost", "stack"]
    assert "aws" in client.json("clouds", "--all")
    assert client("regions", "stack") == "\nClient Cloud Regions\nnorth\nsouth\n"
    changed = cloud_file(tmp_path, "stack", "https://127.0.0.1:2/v3")
    assert "already exists" in client.refused("add-cloud", "stack", changed)
    client("update-cloud", "stack", "-f", changed)
    client("default-region", "stack", "SOUTH")
    (shown,) = client.json("show-cloud", "stack")
    assert shown["regions"]["north"] == {"endpoint": "https://127.0.0.1:2/v3"}
    assert (shown["defined"], shown["default-region"]) == ("local", "south")
    client("remove-cloud", "stack")
    assert "not found" in client.refused("show-cloud", "stack")


def test_secrets_show_only_when_asked_for(client, tmp_path):
    client("add-credential", "stack", "-f", credential_file(tmp_path, "stack", "a", "b"))
    client("default-credential", "stack", "b")
    assert "stack  b*, a\n" in client("credentials")
    listed = client.json("credentials")["client-credentials"]["stack"]
    assert listed["cloud-credentials"]["a"]["details"] == {"username": "me"}
    assert SECRET not in client("show-credential") + client("credentials", "--format=yaml")
    shown = yaml.safe_load(client("show-credential", "stack", "a", "--show-secrets"))
    assert shown["client-credentials"]["stack"]["a"]["content"]["password"] == SECRET
    assert stat.S_IMODE((client.data / "credentials.yaml").stat().st_mode) == 0o600
    client("remove-credential", "stack", "b")
    assert "stack  a\n" in client("credentials")


def test_a_bootstrap_that_cannot_work_says_why_and_leaves_nothing(client, tmp_path):
    assert "no credential" in client.refused("bootstrap", "stack", "--here")
    client("add-credential", "stack", "-f", credential_file(tmp_path, "stack", "a"))
    assert 'no region "west"' in client.refused("bootstrap", "stack/west", "--here")
    assert "public cloud has closed" in client.refused("bootstrap", "joyent")
    assert 'of type "oci"' in client.refused("bootstrap", "oracle", "--here")
    assert "names no host" in client.refused("bootstrap", "manual/-oProxyCommand=true")
    assert not list(client.data.glob("controllers/*"))


def test_a_controller_keeps_a_cloud_that_it_cannot_use(controller, tmp_path):
    there = ("--controller", "local")
    clouds = cloud_file(tmp_path, "held", kind="openstack")
    assert "--client" in controller.refused("add-cloud", "held", clouds)
    assert 'of type "openstack"' in controller.refused("add-cloud", "held", clouds, *there)
    controller("add-cloud", "held", "--file", clouds, "--force", *there)
    controller("add-credential", "held", "-f", credential_file(tmp_path, "held", "a"), *there)
    changed = credential_file(tmp_path, "held", "a", password="changed")
    controller("update-credential", "-f", changed, *there)
    assert "https://127.0.0.1:1/v3" in controller("show-cloud", "held", *there)
    assert controller.json("clouds", *there)["held"]["users"]["admin"]["access"] == "admin"
    assert "changed" not in controller("show-credential", "held", "a")
    assert "changed" in controller("show-credential", "held", "a", "--show-secrets")
    assert 'of type "openstack"' in controller.refused("add-model", "unusable", "held/south")
    controller("add-credential", "held", "-f", credential_file(tmp_path, "held", "b"), *there)
    removed = controller.run("remove-credential", "held", "b", "--client", *there)
    assert removed.stderr.endswith('removed from controller "local".\n')
    controller("remove-cloud", "held", *there)
    assert controller.json("credentials") == {}


def test_a_local_controller_listens_beyond_loopback_once_a_cloud_needs_it(fresh, tmp_path):
    fresh("bootstrap", "--constraints", "mem=1G", "--add-model", "first")
    assert fresh("model-constraints") == "mem=1024M\n"
    (endpoint,) = fresh.json("show-controller")["local"]["details"]["api-endpoints"]
    port = int(endpoint.removeprefix("127.0.0.1:"))
    clouds = saved(tmp_path / "clouds.yaml", {"clouds": {"hosts": {"type": "manual"}}})
    fresh("add-cloud", "hosts", clouds, "-c", "local")
    assert listens_on(port) == ["127.0.0.1"]
    fresh("add-model", "second", "hosts")
    eventually(lambda: listens_on(port) == ["0.0.0.0"])
    hosted.stop(str(fresh.data / "controllers/local"))
    assert fresh.json("show-model")["second"]["cloud"] == "hosts"
    assert listens_on(port) == ["0.0.0.0"]


def add_model_out_of_reach(fresh, tmp_path):
    away = {"type": "lxd", "endpoint": "https://127.0.0.1:1"}
    fresh(
        "add-cloud", "away", saved(tmp_path / "c.yaml", {"clouds": {"away": away}}), "-c", "local"
    )
    keys = dict.fromkeys(("client-cert", "client-key", "server-cert"), "-----BEGIN\nbroken")
    broken = {"credentials": {"away": {"me": {"auth-type": "certificate", **keys}}}}
    fresh("add-credential", "away", "-f", saved(tmp_path / "k.yaml", broken), "-c", "local")
    fresh("add-model", "far", "away")


def test_a_restore_fails_if_it_cannot_clear_a_cloud_of_what_it_overwrites(fresh, tmp_path):
    fresh("bootstrap", "local", "other", "--add-model", "kept")
    fresh("create-backup", "--filename", backup := tmp_path / "backup")
    fresh("bootstrap", "local", "local")
    add_model_out_of_reach(fresh, tmp_path)
    done = fresh.run("restore-backup", backup, "--no-prompt")
    assert done.returncode == 1 and "cannot clear away/default/me" in done.stderr.splitlines()[-1]
    assert fresh.status()["model"]["name"] == "kept"


def test_a_cloud_out_of_reach_stops_destroy_but_not_kill(fresh, tmp_path):
    fresh("bootstrap", "--add-model", "near")
    fresh("add-machine")
    fresh.wait()
    add_model_out_of_reach(fresh, tmp_path)
    error = fresh.refused("destroy-controller", "local", "--destroy-all-models", "--no-prompt")
    assert "cannot clear away/default/me" in error and "kill-controller" in error
    error = fresh.refused("kill-controller", "local", "--no-prompt")
    assert "is gone, but grigri cannot clear away/default/me" in error
    assert not list(fresh.data.glob("controllers/*"))
