"""A Debian 12 disk that a BIOS boots, built by mmdebstrap once and cached under its recipe's hash.

Its cloud-init asks only NoCloud for its data, and it has no apt sources, so a guest that boots
from it calls nobody. It is lean, as it boots under emulation.
"""

from tests.support.cached_builds import cached, mmdebstrap, run_script

BASE = "debian@12"

_PACKAGES = (
    "systemd systemd-sysv udev dbus cloud-init cloud-guest-utils e2fsprogs fdisk netplan.io "
    "python3 iproute2 tiny-initramfs linux-image-cloud-amd64 grub-pc-bin"
)
_SET_UP = """
systemctl enable systemd-networkd
systemctl mask apt-daily.timer apt-daily-upgrade.timer e2scrub_reap.service getty-static.service
cat > /etc/cloud/cloud.cfg.d/99-tests.cfg <<END
datasource_list: [NoCloud]
apt: {preserve_sources_list: true}
END
sed -Ei '/^ - (locale|ssh)$/d' /etc/cloud/cloud.cfg
rm -f /etc/hostname /etc/resolv.conf /etc/apt/sources.list.d/*
echo '127.0.0.1 localhost' > /etc/hosts
echo '/dev/vda1 / ext4 defaults 0 0' > /etc/fstab
: > /etc/apt/sources.list
: > /etc/machine-id
kernel=$(ls /lib/modules)
mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_pci,virtio_blk "$kernel"
cat > /boot/early.cfg <<END
linux /boot/vmlinuz-$kernel root=/dev/vda1 rw console=ttyS0 quiet mitigations=off cryptomgr.notests
initrd /boot/initrd
boot
END
grub-mkimage -O i386-pc -o /boot/core.img -c /boot/early.cfg -p '(hd0,msdos1)/boot' \\
    biosdisk part_msdos ext2 linux boot
cat /usr/lib/grub/i386-pc/boot.img /boot/core.img > /boot/loader.img
"""
# Run on the host, in the draft's folder: the loader, a partition table, then the root filesystem.
_MAKE_DISK = """
cp root/boot/loader.img disk.raw
truncate --size 1G disk.raw
echo 'start=2048, type=83, bootable' | sfdisk --quiet --wipe never --label dos disk.raw
mke2fs -q -F -t ext4 -d root -E offset=1048576 disk.raw 1023M
qemu-img convert -O qcow2 disk.raw disk.qcow2
rm -r --one-file-system root disk.raw
sha256sum disk.qcow2 > SHA256SUMS
"""
_RECIPE = [
    "--variant=minbase",
    f"--include={_PACKAGES}",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-exclude=/usr/share/locale/*",
    "--dpkgopt=force-unsafe-io",
    f"--customize-hook=chroot \"$1\" sh -e <<'SET_UP'{_SET_UP}SET_UP",
    "bookworm",
]


def disk_file():
    """The disk, in qcow2. `SHA256SUMS` lies beside it."""
    return cached("kvm-amd64", [_RECIPE, _MAKE_DISK], _build) / "disk.qcow2"


def _build(draft):
    draft.mkdir()
    mmdebstrap(_RECIPE, draft / "root")
    run_script(_MAKE_DISK, draft)


if __name__ == "__main__":  # To build it ahead of a test run, whose tests have a time limit.
    print(disk_file())
