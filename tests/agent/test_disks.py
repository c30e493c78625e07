"""Real mounts and loop devices, in a mount namespace that ends with the test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from grigri.agent.disks import Disk
from grigri.domain.errors import Unavailable
from grigri.wire.storage import StorageView
from tests.support.services import require

LIFE = """
import subprocess, sys
from pathlib import Path
from grigri.agent.disks import Disk
from grigri.domain.errors import Conflict
from grigri.wire.storage import StorageView

root, provider, device = Path(sys.argv[1]), *sys.argv[2:]
view = StorageView("data/0", "ready", "filesystem", provider, 8, "/srv/my data", device=device)
disk = Disk(root, view)
inner = root / "var/lib/juju/filesystems/data-0/inner"
fstab = root / "etc/fstab"
fstab.parent.mkdir()
fstab.write_bytes(others := b"# caf\\xe9\\n\\n")
try:
    note = Path(disk.mount(), "note")
    note.write_text("kept")
    disk.mount()
    subprocess.run(["umount", note.parent], check=True)
    if provider in ("loop", "ebs"):
        subprocess.run(["umount", inner.parent], check=True)
    subprocess.run(["mount", "--all", "--fstab", fstab], check=True)  # as at boot
    assert note.read_text() == "kept"
    disk.unmount()
    assert not note.exists() and fstab.read_bytes() == others
    disk.mount()
    assert note.read_text() == "kept"
    if provider == "rootfs":
        inner.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", inner], check=True)
        try:
            disk.erase()
        except Conflict:
            subprocess.run(["umount", inner], check=True)
        assert note.read_text() == "kept"
finally:
    disk.unmount()
    disk.erase()
assert not list(inner.parents[1].iterdir())
"""


@pytest.mark.parametrize("provider", ["rootfs", "tmpfs", "loop", "ebs"])
def test_content_outlives_a_detachment_and_is_never_erased_through_a_mount(tmp_path, provider):
    require(os.geteuid() == 0 and Path("/dev/loop-control").exists(), "root and loop devices")
    volume = Disk(tmp_path / "cloud", StorageView("raw/0", "ready", "block", "loop", 8))
    try:
        device = volume.mount() if provider == "ebs" else ""
        command = ["unshare", "--mount", sys.executable, "-c", LIFE, tmp_path, provider, device]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    finally:
        volume.erase()
    assert done.returncode == 0, done.stderr


def test_a_block_device_has_its_size_and_goes_when_it_is_erased(tmp_path):
    require(os.geteuid() == 0 and Path("/dev/loop-control").exists(), "root and loop devices")
    disk = Disk(tmp_path, StorageView("raw/0", "ready", "block", "loop", 8))
    try:
        with Path(disk.mount()).open("r+b") as device:
            device.write(b"kept")
            assert device.seek(0, os.SEEK_END) == 8 << 20
        disk.unmount()
        assert Path(disk.mount()).read_bytes().startswith(b"kept")
    finally:
        disk.unmount()
        disk.erase()
    assert not list((tmp_path / "var/lib/juju/filesystems").iterdir())


def test_a_device_that_has_not_appeared_is_not_taken_for_a_blank_one(tmp_path, monkeypatch):
    monkeypatch.setattr("grigri.agent.disks._DEVICE_SECONDS", 0)
    view = StorageView("data/0", "ready", "filesystem", "ebs", 8, device=str(tmp_path / "late"))
    with pytest.raises(Unavailable, match="has not appeared"):
        Disk(tmp_path, view).mount()
