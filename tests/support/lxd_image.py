"""Debian 12 images for LXD, built by mmdebstrap once and cached under a hash of their recipe.

Their cloud-init asks only LXD for its data, and they have no apt sources, so a machine that
boots from one calls nobody.
"""

import io
import json
import platform
import re
import subprocess
import tarfile

from grigri.domain.bases import juju_arch
from tests.support.cached_builds import cached, mmdebstrap

BASE = "debian@12"
ARCH = juju_arch(platform.machine())
ALIAS = f"juju/{BASE}/{ARCH}"
IDLE_BASE = "idle@1"

_METADATA = json.dumps({"architecture": platform.machine(), "creation_date": 1})
_PACKAGES = (
    "systemd systemd-sysv udev dbus cloud-init netplan.io python3 openssh-server iproute2 sudo"
)
_SET_UP = """
systemctl enable systemd-networkd
systemctl mask apt-daily.timer apt-daily-upgrade.timer
cat > /etc/cloud/cloud.cfg.d/99-tests.cfg <<END
datasource_list: [LXD, NoCloud, None]
locale: "false"
ssh_genkeytypes: [ed25519]
apt: {preserve_sources_list: true}
END
rm -f /etc/ssh/ssh_host_* /etc/hostname /etc/resolv.conf /etc/apt/sources.list.d/*
echo '127.0.0.1 localhost' > /etc/hosts
: > /etc/apt/sources.list
: > /etc/machine-id
"""
_LXD_PACKAGES = "lxd lxd-client dnsmasq-base nftables uidmap"
# The ids that a nested LXD hands out must lie inside those of the machine that it runs in.
_LXD_SET_UP = """
systemctl disable lxd.socket lxd.service lxd-containers.service lxcfs.service
systemctl mask lxc-net.service lxc.service
echo root:100000:65536 | tee /etc/subuid > /etc/subgid
"""


def image_files(*, with_lxd=False):
    """The two tarballs that `lxc image import` takes: the metadata, then the root filesystem."""
    recipe = [
        "--variant=minbase",
        f"--include={_PACKAGES} {_LXD_PACKAGES * with_lxd}",
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        "--dpkgopt=force-unsafe-io",
        f"--customize-hook=chroot \"$1\" sh -e <<'SET_UP'{_SET_UP}{_LXD_SET_UP * with_lxd}SET_UP",
        "bookworm",
    ]
    folder = cached(f"lxd-{ARCH}", recipe, lambda draft: _build(recipe, draft))
    return folder / "metadata.tar", folder / "rootfs.tar"


def _build(recipe, draft):
    draft.mkdir()
    mmdebstrap(recipe, draft / "rootfs.tar")
    with tarfile.open(draft / "metadata.tar", "w") as archive:
        _add(archive, "metadata.yaml", _METADATA)


def write_seeding_metadata(path):
    """For Incus, whose images get their user data by templates, as it has no /dev/lxd."""
    seed = {
        "meta-data": "instance-id: {{ instance.name }}\nlocal-hostname: {{ instance.name }}\n",
        "network-config": "version: 2\nethernets: {eth0: {dhcp4: true}}\n",
        "user-data": '{{ config_get("cloud-init.user-data", "")|safe }}',
    }
    templates = {
        f"/var/lib/cloud/seed/nocloud-net/{name}": {"when": ["create"], "template": name}
        for name in seed
    }
    with tarfile.open(path, "w") as archive:
        _add(archive, "metadata.yaml", json.dumps(json.loads(_METADATA) | {"templates": templates}))
        for name, text in seed.items():
            _add(archive, f"templates/{name}", text)
    return path


def write_idle_image(path):
    """An image that launches in a moment, as it holds only the host's `sh` and `sleep`."""
    programs = ["/bin/sh", "/bin/sleep"]
    linked = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout
    with tarfile.open(path, "w", dereference=True) as archive:
        _add(archive, "metadata.yaml", _METADATA)
        _add(archive, "rootfs/sbin/init", "#!/bin/sh\nexec /bin/sleep infinity\n")
        for file in {*programs, *re.findall(r"(/\S+) \(0x", linked)}:
            archive.add(file, f"rootfs{file}")
    return path


def _add(archive, name, text):
    member = tarfile.TarInfo(name)
    member.size, member.mode = len(text), 0o755
    archive.addfile(member, io.BytesIO(text.encode()))


if __name__ == "__main__":  # To build them ahead of a test run, whose tests have a time limit.
    for variant in (False, True):
        print(*image_files(with_lxd=variant))
