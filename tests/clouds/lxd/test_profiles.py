"""Charms' profiles on a real LXD."""

from dataclasses import replace

import pytest

from grigri.clouds.lxd.cloud import LxdCloud
from grigri.clouds.protocol import CloudContext
from grigri.domain.lxd_profile import LxdProfile
from tests.clouds.lxd.test_cloud import BY_SOCKET, machine
from tests.support.lxd import lxd_server

pytestmark = pytest.mark.slow


def test_a_profile_is_there_at_launch_and_gives_way_to_the_next(tmp_path, monkeypatch):
    spec = replace(machine(), profile=LxdProfile({"environment.FIRST": "1"}))
    with lxd_server() as lxd, lxd.network():
        lxd.add_idle_image()
        monkeypatch.setenv("LXD_DIR", str(lxd.socket.parent))
        cloud = LxdCloud(BY_SOCKET, CloudContext("controller", tmp_path, tmp_path / "socket"))
        name = cloud.launch(spec).id
        assert lxd.shell(name, "echo $FIRST-$SECOND").strip() == "1-"
        cloud.set_profile(name, LxdProfile({"environment.SECOND": "2"}))
        assert lxd.shell(name, "echo $SECOND").strip() == "2"
        # A running container keeps the environment that it started with.
        assert "environment.FIRST" not in lxd.query(f"/1.0/instances/{name}")["config"]
        cloud.clear()
