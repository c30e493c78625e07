"""A controller installed on another host, over a real sshd."""

import pytest

from tests.support.cli import Grigri
from tests.support.ssh_host import ssh_host

TRACES = "find /opt /var/lib /etc/systemd/system -maxdepth 2 -name 'grigri-controller*'"
LISTENERS = "grep -c ':42AE 00000000:0000 0A' /proc/net/tcp || true"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with ssh_host(tmp_path_factory.mktemp("ssh")) as made, made.as_user():
        yield made


@pytest.fixture
def client(tmp_path, cache):
    return Grigri(tmp_path / "data", cache)


def test_a_controller_is_installed_used_over_tls_and_removed(host, client, tmp_path, cache):
    cloud = f"manual/{host.destination}"
    client("bootstrap", cloud, "far", "--add-model", "work")
    details = client.json("show-controller")["far"]["details"]
    assert details["api-endpoints"] == [f"{host.address}:17070"] and "pid" not in details
    assert client.status()["model"]["cloud"] == "manual"
    assert host.shell("systemctl is-enabled grigri-controller").strip() == "enabled"

    other = Grigri(tmp_path / "other", cache)
    assert "has a controller already" in other.refused("bootstrap", cloud)

    client("add-machine", f"ssh:{host.destination}")
    client.wait()
    client("destroy-controller", "far", "--destroy-all-models", "--no-prompt")
    assert (host.shell(TRACES).strip(), host.shell(LISTENERS).strip()) == ("", "0")
    assert host.shell("test -e /var/lib/juju || echo clean").strip() == "clean"
    assert client.json("controllers")["controllers"] == {}


def test_a_failed_installation_leaves_nothing(host, client):
    setting = "update-status-hook-interval"
    error = client.refused("bootstrap", f"manual/{host.destination}", f"--config={setting}=soon")
    assert setting in error
    assert host.shell(TRACES).strip() == ""
    assert client.json("controllers")["controllers"] == {}


def test_a_controller_whose_service_is_broken_can_be_killed(host, client):
    listening = ("--config=api-port=443", f"--config=api-address={host.address}")
    client("bootstrap", f"manual/{host.destination}", *listening)
    assert host.shell("ss -Hltn 'sport = 443'").split()[3] == f"{host.address}:443"
    assert "cannot be changed" in client.refused("controller-config", "api-port=17070")
    host.shell("systemctl stop grigri-controller")
    assert "cannot reach" in client.refused("models")
    client("kill-controller", "manual", "--no-prompt")
    assert host.shell(TRACES).strip() == ""


def test_a_host_with_an_old_python_is_refused_untouched(host, client):
    old = "/usr/local/sbin/python3"
    host.shell(f"printf '#!/bin/sh\\necho 3.10\\n' > {old}; chmod 755 {old}")
    try:
        error = client.refused("bootstrap", f"manual/{host.destination}")
    finally:
        host.shell(f"rm {old}")
    assert "Python 3.10, and a controller needs 3.11" in error
    assert host.shell(TRACES).strip() == ""


def test_with_here_the_controller_runs_on_this_host(host, fresh):
    fresh("bootstrap", f"manual/{host.destination}", "--here", "--add-model", "work")
    details = fresh.json("show-controller")["manual"]["details"]
    assert details["pid"] and details["api-endpoints"][-1].startswith("127.0.0.1:")
    assert len(details["api-endpoints"]) > 1
    assert host.shell(TRACES).strip() == ""
