"""An ordinary user deploys a charm with snaps, on hosts that forbid them until they are fixed."""

import contextlib
import os
import shlex
import shutil
import stat
from dataclasses import replace
from pathlib import Path

from tests.support import snaps
from tests.support.offline import offline_network
from tests.support.ordinary_user import ordinary_user
from tests.support.root_filesystems import trixie_tarball
from tests.support.sandboxes import require_sandboxes
from tests.support.shell_charms import write_shell_charm
from tests.support.ubuntu_image import noble_tarball
from tests.support.waiting import eventually

BASE = "ubuntu@24.04"
DISPATCH = f'[ "$hook" = install ] || exit 0\n{snaps.INSTALL}\nstatus-set active'


@contextlib.contextmanager
def user_on_host(*, subordinate_ids, fuse_mode):
    """The command and the user's home, which holds the nodes that the host shows in /dev."""
    require_sandboxes()
    with ordinary_user(subordinate_ids=subordinate_ids) as user, offline_network() as network:
        home, setting = user.data.parent, [user.setting]
        for device, mode in ((Path("/dev/fuse"), fuse_mode), (Path("/dev/net/tun"), 0o666)):
            os.mknod(node := home / device.name, stat.S_IFCHR, device.stat().st_rdev)
            node.chmod(mode)
            setting.append(f"mount --bind {node} {device}")
        yield network.grigri(replace(user, setting="\n".join(setting))), home


def test_a_host_that_forbids_fuse_is_named_and_the_cure_leads_to_working_snaps():
    with user_on_host(subordinate_ids=True, fuse_mode=0o600) as (grigri, home):
        snaps.all_snaps(charm := write_shell_charm(home / "demo", DISPATCH))
        grigri("add-image", BASE, shutil.copy(noble_tarball(), home))
        grigri("deploy", charm, "--base", BASE)

        fixing = "sudo sh -c 'chmod 666 /dev/fuse'"
        assert f"you may not use /dev/fuse; on the host, run: {fixing}" in grigri.refused("wait")
        (cause,) = grigri.json("why", "-m", "default")["causes"]
        assert "you may not use /dev/fuse" in cause["advice"] and "LXD" in cause["advice"]
        assert cause["cures"][0] == fixing

        (home / "fuse").chmod(0o666)
        for cure in cause["cures"][1:]:
            grigri(*shlex.split(cure)[1:])
        eventually(lambda: grigri.unit("demo/0")["workload-status"]["current"] == "active", 150)
        grigri.wait()
        assert grigri.shell("0", snaps.USE) == snaps.USED


def test_a_user_with_no_ids_is_told_before_a_download_and_gets_them_with_no_restart():
    with user_on_host(subordinate_ids=False, fuse_mode=0o666) as (grigri, home):
        grigri("add-image", "debian@13", shutil.copy(trixie_tarball(), home))
        grigri("add-machine", "--base", "debian@13")
        grigri("model-config", "image-metadata-url=http://127.0.0.1:9")
        refusal = grigri.refused("add-machine", "--base", BASE)
        assert "could not run snaps" in refusal and refusal.endswith(">> /etc/subgid'")
        assert list(grigri.status()["machines"]) == ["0"]

        (home / "ids").write_text("65534:3000000:65536\n")
        grigri("add-machine", "--base", "debian@13")
        grigri.wait()  # Running machines are not disturbed, so this one has one id too.
        grigri("remove-machine", "--no-prompt", "0", "1")
        grigri.wait()
        grigri("add-machine", "--base", "debian@13")
        grigri.wait()
        assert grigri.shell("2", "touch /f; chown 584792 /f; stat -c %u /f") == "584792\n"
