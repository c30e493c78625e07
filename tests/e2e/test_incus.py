"""The lxd cloud on a real Incus, in a project of the model's choice, behind a proxy for apt."""

import json
from dataclasses import dataclass

import pytest

from tests.support.apt_repository import apt_repository, only_source
from tests.support.lxd import GATEWAY, GrigriBesideLxd, lxd_server
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

HOOK = "test $hook != install || apt-get -y install chalk"
SHARING = ("-c=features.images=false", "-c=features.profiles=false")


@dataclass(frozen=True)
class BesideIncus(GrigriBesideLxd):
    @property
    def env(self):
        env = super().env
        return env | {"INCUS_DIR": env["LXD_DIR"], "LXD_DIR": ""}


@pytest.fixture(scope="module")
def incus():
    with lxd_server(incus=True) as server:
        server.lxc("project", "create", "ours", *SHARING)
        yield server


@pytest.fixture(scope="module")
def on_incus(incus, tmp_path_factory, cache):
    command = BesideIncus(tmp_path_factory.mktemp("data"), cache, None, incus.enter, incus.folder)
    incus.commands.append(command)
    command("bootstrap", "lxd", "on-incus", "--here")
    return command


def in_project(incus):
    return incus.query("/1.0/instances?project=ours")


def test_a_charm_installs_a_package_through_the_proxy_from_the_mirror(incus, on_incus, tmp_path):
    with incus.network(), apt_repository(tmp_path / "apt", GATEWAY) as repository:
        repository.add("chalk")
        userdata = {
            "bootcmd": [only_source("http://archive.test")],
            "postruncmd": ["echo $http_proxy >/root/proxy"],
        }
        settings = {
            "project": "ours",
            "http-proxy": repository.url,
            "apt-mirror": "http://mirror.test",
            "cloudinit-userdata": json.dumps(userdata),
        }
        on_incus("add-model", "a", *(f"--config={key}={value}" for key, value in settings.items()))
        on_incus("deploy", write_shell_charm(tmp_path / "charm", HOOK))
        on_incus.wait()
    assert incus.query("/1.0")["environment"]["server"] == "incus"
    assert (len(in_project(incus)), incus.names()) == (1, [])
    assert "http://mirror.test/./chalk_1.deb" in repository.requests
    assert on_incus.shell("0", "cat /root/proxy").strip() == repository.url
    assert {"adm", "netdev"} <= set(on_incus.shell("0", "id -nG ubuntu").split())
    assert "Invalid cloud-config" not in on_incus.shell("0", "cat /var/log/cloud-init.log")
    assert "the model has machines" in on_incus.refused("model-config", "project=default")
    on_incus("destroy-model", "a", "--no-prompt")
    assert in_project(incus) == []


def test_an_empty_model_may_change_its_project(incus, on_incus):
    on_incus("add-model", "b", "--config", "project=absent")
    assert 'no project "absent"; make it' in on_incus.refused("add-machine")
    on_incus("model-config", "project=ours")
    on_incus("add-machine")
    eventually(lambda: in_project(incus))
    on_incus("kill-controller", "--no-prompt", "on-incus")
    assert (in_project(incus), incus.names()) == ([], [])
