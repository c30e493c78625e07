"""Real mounts and loop devices, in a mount namespace that ends with the test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from grigri.agent.storage.disks import Disk
from grigri.domain.errors import Conflict, Unavailable
from grigri.wire.storage import StorageView
from tests.support.services import require

pytestmark = pytest.mark.slow

LIFE = """
import subprocess, sys
from pathlib import Path
from grigri.agent.storage.disks import Disk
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
    monkeypatch.setattr("grigri.agent.storage.devices._DEVICE_SECONDS", 0)
    view = StorageView("data/0", "ready", "filesystem", "ebs", 8, device=str(tmp_path / "late"))
    with pytest.raises(Unavailable, match="has not appeared"):
        Disk(tmp_path, view).mount()


PRELUDE = """
import os, subprocess, sys
from dataclasses import replace
from pathlib import Path
import pytest
from grigri.agent.layout import Layout
from grigri.agent.storage.boot import mount_at_boot
from grigri.agent.storage.disks import Disk
from grigri.agent.storage.receipts import Receipt, write_receipt
from grigri.domain.errors import Conflict
from grigri.wire.storage import StorageView

root = Path(sys.argv[1])
layout, target = Layout(root, "0"), root / "srv/db"
content = root / "var/lib/juju/filesystems/data-0"
image = content.with_suffix(".img")

def view(provider, kind="filesystem", size=32):
    return StorageView("data/0", "ready", kind, provider, size, "/srv/db" * (kind != "block"))

def place(storage):
    storage = replace(storage, location=Disk(root, storage).mount())
    write_receipt(layout, Receipt("db/0", storage, None, 0))
    return storage
"""


def run_alone(tmp_path, script):
    require(os.geteuid() == 0 and Path("/dev/loop-control").exists(), "root and loop devices")
    command = ["unshare", "--mount", sys.executable, "-c", PRELUDE + script, tmp_path]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    finally:
        Disk(tmp_path, StorageView("data/0", "ending", "block", "loop", 8)).erase()
    assert done.returncode == 0, done.stderr


def test_a_mount_hides_no_file(tmp_path):
    script = """
target.mkdir(parents=True)
(target / "old").write_text("first")
os.chown(target / "old", 7, 7)
disk = Disk(root, view("loop"))
disk.mount()
assert ((target / "old").read_text(), (target / "old").stat().st_uid) == ("first", 7)
disk.unmount()
(target / "old").write_text("second")
disk.mount()
assert (target / "old").read_text() == "first"
assert (root / "srv/db.displaced-1/old").read_text() == "second"
"""
    run_alone(tmp_path, script)


def test_a_block_device_is_back_at_boot_or_cannot_be_written(tmp_path):
    script = """
storage = place(view("loop", "block"))
Path(storage.location).write_bytes(b"kept")
Disk(root, storage).unmount()
assert mount_at_boot(layout) and Path(storage.location).read_bytes().startswith(b"kept")
Disk(root, storage).erase()
assert not mount_at_boot(layout) and not image.exists()
with pytest.raises(NotADirectoryError):
    Path(storage.location).write_bytes(b"lost")
"""
    run_alone(tmp_path, script)


@pytest.mark.parametrize("size", [32, 600])
def test_a_damaged_filesystem_is_never_formatted_and_its_location_is_shut(tmp_path, size):
    script = f"""
storage = place(view("loop", size={size}))
assert image.stat().st_blocks * 512 > image.stat().st_size * 0.8
(target / "note").write_text("kept")
Disk(root, storage).unmount()
with image.open("r+b") as file:
    file.write(bytes(4096))
with pytest.raises(Conflict, match="damaged"):
    Disk(root, view("loop")).mount()  # as a unit that it is new to
assert not mount_at_boot(layout)
with pytest.raises(OSError, match="Read-only"):
    (target / "note").write_text("lost")
Disk(root, storage).unmount()
subprocess.run(["e2fsck", "-y", image])
assert mount_at_boot(layout) and (target / "note").read_text() == "kept"
"""
    run_alone(tmp_path, script)


def test_a_volume_that_its_cloud_has_not_mounted_is_shut_at_boot(tmp_path):
    script = """
content.mkdir(parents=True)
subprocess.run(["mount", "-t", "tmpfs", "volume", content], check=True)
place(view("lxd"))
subprocess.run(["umount", target, content], check=True)
assert not mount_at_boot(layout)
with pytest.raises(OSError, match="Read-only"):
    (target / "note").write_text("lost")
"""
    run_alone(tmp_path, script)


@pytest.mark.parametrize("provider", ["rootfs", "tmpfs", "loop"])
def test_a_size_that_the_machine_does_not_have_fails(tmp_path, provider):
    view = StorageView("data/0", "ready", "filesystem", provider, 900 << 20, "/srv/db")
    with pytest.raises(Conflict, match="943718400M was asked for"):
        Disk(tmp_path, view).mount()
    assert not (tmp_path / "srv").exists()


def test_storage_inside_a_volume_is_back_at_boot(tmp_path):
    script = """
content.mkdir(parents=True)
subprocess.run(["mount", "-t", "tmpfs", "volume", content], check=True)
place(view("lxd"))
place(StorageView("logs/1", "ready", "filesystem", "rootfs", 8, "/srv/db/logs"))
for note in (notes := [target / "note", target / "logs/note"]):
    note.write_text("kept")
subprocess.run(["umount", "--recursive", target], check=True)
(target / "logs").mkdir()
subprocess.run(["mount", "--all", "--fstab", root / "etc/fstab"], check=True)
assert mount_at_boot(layout)
assert [note.read_text() for note in notes] == ["kept", "kept"]
assert not list(target.parent.glob("*.displaced-*"))
"""
    run_alone(tmp_path, script)
