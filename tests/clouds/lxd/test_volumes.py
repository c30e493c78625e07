"""Custom volumes, on a real LXD server."""

import uuid

import pytest

from grigri.clouds.lxd.cloud import LxdCloud
from grigri.clouds.protocol import CloudContext, LaunchSpec, PermanentFailure, VolumeSpec
from grigri.domain.bases import parse_base
from grigri.domain.cloud import CloudSpec
from grigri.domain.constraints import parse_constraints
from tests.support.lxd import lxd_server
from tests.support.lxd_image import IDLE_BASE

pytestmark = pytest.mark.slow


def test_every_step_may_be_repeated_and_only_a_disowned_volume_stays(tmp_path, monkeypatch):
    with lxd_server() as lxd, lxd.network():
        lxd.add_idle_image()
        monkeypatch.setenv("LXD_DIR", str(lxd.folder))
        context = CloudContext(str(uuid.uuid4()), tmp_path / "cloud", tmp_path / "agents.sock")
        cloud = LxdCloud(CloudSpec("localhost", "lxd"), context)
        base, limits = parse_base(IDLE_BASE), parse_constraints("")
        guest = cloud.launch(LaunchSpec("token", "model", "0", "juju-0", base, limits, "")).id
        volumes = cloud.volumes()
        for number in (0, 0, 1, 2):
            volumes.attach(VolumeSpec(f"v-{number}", 8, f"/mnt/{number}"), guest)
        with pytest.raises(PermanentFailure, match="943718400M was asked for"):
            volumes.attach(VolumeSpec("v-3", 900 << 20, "/mnt/3"), guest)
        for _ in range(2):
            volumes.detach("v-0", guest)
            volumes.destroy("v-0")
            volumes.disown("v-1")
        assert sorted(lxd.query(f"/1.0/instances/{guest}")["devices"]) == ["storage-1", "storage-2"]
        cloud.clear()
        left = lxd.query("/1.0/storage-pools/default/volumes?recursion=1")
        assert [each["name"] for each in left if each["type"] == "custom"] == ["v-1"]
