"""Juju's client rewrites the files with only the keys that it knows."""

import base64
import json

import yaml

from grigri.client import ClientFiles
from grigri.wire.connection import SESSION_PREFIX
from grigri.wire.macaroons import discharge

HOSTS = {"ssh-host": "root@far", "node-hosts": {"1": {"machine-address": "10.0.0.2"}}}
SESSION = f"{SESSION_PREFIX}abc123"


def rewrite(folder, name, **controllers):
    (folder / f"{name}.yaml").write_text(yaml.dump({"controllers": controllers}))


def test_a_controllers_hosts_outlast_a_rewrite_and_go_with_it(tmp_path):
    files = ClientFiles(str(tmp_path))
    files.add_controller("far", {"uuid": "1"} | HOSTS, {}, {}, None)
    rewrite(tmp_path, "controllers", far={"uuid": "2"})
    files.switch("far")
    assert files.controller("far") == {"uuid": "2"}
    rewrite(tmp_path, "controllers", far={"uuid": "1"})
    assert files.controller("far") == {"uuid": "1"} | HOSTS
    files.remove_controller("far")
    assert "root@far" not in (tmp_path / "hosts.yaml").read_text()


def test_a_restored_controller_and_the_one_that_it_replaces_keep_their_own_hosts(tmp_path):
    files, restored = ClientFiles(str(tmp_path)), {"uuid": "1", "ssh-host": "root@near"}
    files.add_controller("far", {"uuid": "1"} | HOSTS, {}, {}, None)
    files.add_controller("near", restored | {"uuid": "2"}, {}, {}, None)
    files.add_controller("near", restored, {}, {}, None)
    assert files.controllers() == {"far": {"uuid": "1"} | HOSTS, "near": restored}
    files.remove_controller("far")
    assert files.controllers() == {"near": restored}


def test_hosts_that_an_earlier_release_wrote_are_moved_at_the_first_read(tmp_path):
    files = ClientFiles(str(tmp_path))
    for written in ({"uuid": "1"} | HOSTS, {"uuid": "1"}):
        rewrite(tmp_path, "controllers", far=written)
        assert files.controller("far") == {"uuid": "1"} | HOSTS


def test_a_session_is_known_without_its_own_key(tmp_path):
    rewrite(tmp_path, "accounts", far={"user": "ops", "password": SESSION})
    assert ClientFiles(str(tmp_path)).account("far") == {"user": "ops", "session": SESSION}


def test_the_session_in_jujus_cookies_is_used_until_logout(tmp_path):
    files, jar = ClientFiles(str(tmp_path)), tmp_path / "cookies" / "far.json"
    files.add_controller("far", {}, {"user": "ops"}, {}, None)
    value = base64.b64encode(json.dumps([discharge(SESSION, 1)]).encode()).decode()
    for junk in ("null", "[", '[{"Value": 1, "Updated": ""}]'):
        jar.write_text(junk)
        assert files.account("far") == {"user": "ops"}
    jar.write_text(json.dumps([{"Value": value, "Updated": "2026-01-01T00:00:00Z"}]))
    assert files.account("far")["session"] == SESSION
    files.remove_account("far")
    assert json.loads(jar.read_text()) == []
