"""Real snapd in local machines, on the stand-in for Ubuntu 24.04, with no route out.

The stand-in serves as an image, and as the root of a host that has snaps of its own.
"""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import pytest

from grigri.clouds.local.boot.snaps import arrange_snapd
from grigri.clouds.local.layers import Layer, Lower
from grigri.domain.bases import parse_base
from grigri.hosting.images import Image
from tests.support import snaps
from tests.support.local_machines import cloud_in, context_in, disk_of, launch_spec
from tests.support.offline import offline_network
from tests.support.ordinary_user import NOBODY
from tests.support.sandboxes import leftovers, require_sandboxes
from tests.support.simulated_hosts import simulated_host
from tests.support.ubuntu_image import noble_tarball
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

BASE = "ubuntu@24.04"
# A boot script runs again if a reboot cuts it short.
INSTALL_REBOOT_AND_USE = f"""
if [ ! -e /var/lib/installed ]; then
    ls /snap /var/snap /etc/systemd/system /etc/udev/rules.d | grep web
    snap list 2>/dev/null
    cd /opt/snaps
    {snaps.INSTALL}
    touch /var/lib/installed
    reboot 2>/dev/null; sleep infinity  # The reboot may cut off its own reply.
fi
{snaps.USE}
"""
# What snapd leaves on a disk.
SNAP_FILES = """
    snap var/snap var/lib/snapd etc/passwd etc/shadow etc/group etc/udev/rules.d/70-snap.*
    etc/systemd/system/snap[-.]* etc/systemd/system/*.wants/snap[-.]*
"""


def boot(site, script):
    """What the script prints on a machine of the image, and the machine's disk."""
    spec = launch_spec("one", f"({script})\necho THE END", base=parse_base(BASE))
    with site.network.entered():
        disk = disk_of(site.data, cloud_in(site.data).launch(spec))
    log = disk / "var/log/grigri-boot.log"
    eventually(lambda: "THE END" in log.read_text(), timeout=150)
    return log.read_text().removesuffix("THE END\n"), disk


@pytest.fixture(scope="module")
def site():
    require_sandboxes()
    with offline_network() as network, tempfile.TemporaryDirectory(dir="/tmp") as name:
        root, data = Path(name, "root"), Path(name, "data")
        Path(name).chmod(0o755)
        root.mkdir()
        unpack = ["tar", "-x", "--xattrs", "--xattrs-include=*", "--numeric-owner", "-C", root]
        subprocess.run([*unpack, "-f", noble_tarball()], check=True)
        snaps.all_snaps(root / "opt/snaps")
        (image := data / "images" / BASE).mkdir(parents=True)
        (image / "root").symlink_to(root)
        (image / "image.json").write_text(json.dumps(asdict(Image(BASE, "3.12", "", 0, ""))))
        try:
            yield SimpleNamespace(root=root, data=data, network=network)
        finally:
            with network.entered():
                cloud_in(data).clear()
        assert leftovers(context_in(data).folder) == []


@pytest.fixture(scope="module")
def first_use(site):
    """Afterwards the root holds that machine's snaps, as if it had installed them itself."""
    output, disk = boot(site, INSTALL_REBOOT_AND_USE)
    files = [str(each.relative_to(disk)) for glob in SNAP_FILES.split() for each in disk.glob(glob)]
    copy = ["cp", "--archive", "--no-preserve=xattr", "--parents", *files, site.root]
    subprocess.run(copy, cwd=disk, check=True)
    with site.network.entered():
        cloud_in(site.data).clear()
    return output


def test_strict_and_classic_snaps_serve_after_a_reboot(first_use):
    assert first_use == snaps.USED


def test_a_machine_has_the_snaps_of_its_image(site, first_use):
    as_user = "su - ubuntu -c 'web-strict.run id -un'"
    assert boot(site, snaps.USE + as_user)[0] == snaps.USED + "ubuntu\n"


def test_of_an_images_services_only_those_that_charms_count_on_run(site):
    units = "cron rsyslog logrotate.timer ssh systemd-resolved systemd-networkd apt-daily.timer"
    output, _ = boot(site, f"systemctl start multi-user.target; systemctl is-active {units}")
    assert output.split() == ["active"] * 3 + ["inactive"] * 4


@pytest.mark.parametrize("user", [0, NOBODY])
def test_a_machine_on_the_hosts_root_has_none_of_its_snaps_and_installs_its_own(
    site, first_use, user
):
    with simulated_host() as host:
        host.delegate_cgroup()
        host.give_subordinate_ids()
        host.set_mode("fuse", 666)
        outputs, _ = host.boot(INSTALL_REBOOT_AND_USE, user=user, root=site.root)
    assert outputs == [snaps.USED.strip()]


@pytest.mark.parametrize(
    ("seeded", "kept"), [("snapd core20 lxd", False), ("snapd core20 lxd other", True)]
)
def test_snaps_that_an_image_has_only_for_lxd_are_left_out(tmp_path, seeded, kept):
    require_sandboxes()
    root, unit = tmp_path / "root", "etc/systemd/system/snap-lxd-1.mount"
    seed = (f"var/lib/snapd/seed/snaps/{name}_1.snap" for name in seeded.split())
    for file in ("usr/lib/snapd/snapd", unit, *seed):
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(os.devnull, root / file)
    arrange_snapd(Layer(tmp_path / "disk", Lower(root, os.geteuid() == 0, is_image=True)))
    assert (tmp_path / "disk" / unit).exists() == kept
    assert (tmp_path / "disk/var/lib/snapd").exists() != kept
