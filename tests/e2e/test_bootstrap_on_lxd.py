"""Bootstraps on real LXD that go wrong. None gets as far as an installation."""

import contextlib
import signal
import subprocess
import uuid

import pytest

from grigri.client import ClientFiles
from grigri.client.config.files import MACHINE_KEY
from grigri.clouds.lxd.cloud import LxdCloud
from grigri.clouds.protocol import CloudContext, PermanentFailure
from grigri.domain.cloud import CloudSpec
from tests.support.cli import PROGRAM
from tests.support.lxd import GATEWAY
from tests.support.lxd_fixtures import lxd_with_idle_image  # noqa: F401
from tests.support.lxd_image import IDLE_BASE
from tests.support.waiting import eventually

# Its machine runs, and never gets an address.
IDLE = ("bootstrap", "lxd", "test", "--bootstrap-base", IDLE_BASE)


@pytest.fixture
def client(lxd, tmp_path, cache):
    """Whatever a test does, it ends with nothing in LXD and nothing in the client's files."""
    command = lxd.grigri(tmp_path / "data", cache)
    yield command
    left = lxd.names(), lxd.query("/1.0/certificates"), list(command.data.glob("launches/*"))
    for name in lxd.names():
        lxd.lxc("delete", "--force", name)
    assert left == ([], [], [])
    assert command.json("controllers")["controllers"] == {}


@contextlib.contextmanager
def launching(lxd, client):
    command = [*client.enter, PROGRAM, *IDLE]
    with subprocess.Popen(command, env=client.env, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: lxd.names() or process.poll() is not None)
            yield process
        finally:
            process.kill()


def test_lxd_admits_a_controller_from_its_bridge_until_that_ends(lxd, tmp_path, monkeypatch):
    monkeypatch.setenv("LXD_DIR", str(lxd.folder))
    context = CloudContext(str(uuid.uuid4()), tmp_path, tmp_path / "agent.sock")
    by_socket = LxdCloud(CloudSpec("localhost", "lxd"), context)
    inside = by_socket.admit_machines()
    assert inside.endpoint == f"https://{GATEWAY}:8443"
    with lxd.network():
        assert LxdCloud(inside, context).instances() == []
        by_socket.expel_machines()
        with pytest.raises(PermanentFailure, match="does not trust"):
            LxdCloud(inside, context).open()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--bootstrap-base=ubuntu@22.04"], "Python 3.10, and a controller needs 3.11"),
        (["--to=zone=nowhere"], 'no placement "zone=nowhere"'),
        (["--to=lxd:0"], "not one of the cloud's own"),
        (["--config=update-status-hook-interval=soon"], "update-status-hook-interval"),
        (["--here", "--keep-broken"], "--keep-broken is for a new machine"),
    ],
)
def test_what_cannot_work_is_refused_before_a_launch(client, flags, words):
    assert words in client.refused("bootstrap", "lxd", "test", *flags)


def test_a_broken_machine_is_kept_on_request_until_the_next_bootstrap(lxd, client):
    impatient = (*IDLE, "--config=boot-timeout=1s")
    assert "did not start within 1s" in client.refused(*impatient, "--keep-broken")
    assert len(lxd.names()) == 1
    assert "did not start within 1s" in client.refused(*impatient)


def test_an_interrupted_bootstrap_releases_its_machine(lxd, client):
    with launching(lxd, client) as process:
        process.send_signal(signal.SIGTERM)
        assert process.communicate()[1] == "ERROR interrupted\n"


def test_kill_controller_releases_what_a_killed_bootstrap_launched(lxd, client):
    with launching(lxd, client):
        pass
    assert len(lxd.names()) == 1
    client("kill-controller", "test", "--no-prompt")


def test_a_controller_whose_machine_is_out_of_reach_can_be_killed(lxd, client):
    with launching(lxd, client):
        pass
    # Nothing listens for SSH in this network.
    ClientFiles(str(client.data)).add_controller("test", {MACHINE_KEY: "127.0.0.1"}, {}, {}, None)
    assert "any other cloud or region" in client.refused("kill-controller", "test", "--no-prompt")
