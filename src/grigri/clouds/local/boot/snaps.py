"""What snapd needs in a machine, and which snaps a machine starts with.

A machine never has the host's snaps. It has those of its image, unless they are only there for LXD.
"""

import re

from grigri.clouds.local.boot.system import UNITS, keep_units
from grigri.clouds.local.layers import Layer, Lower
from grigri.clouds.local.roots import within

_SNAPD = "usr/lib/snapd/snapd"
_STATE = ("snap", "var/cache/snapd", "var/lib/snapd", "var/snap")
# snapd expects the folders that its package makes.
_PACKAGED = """
    apparmor/snap-confine auto-import dbus-1/services dbus-1/system-services desktop/applications
    environment firstboot hostfs inhibit lib/gl lib/gl32 lib/glvnd lib/vulkan snaps/partial
    ssl/store-certs void
"""
_GENERATED = (
    "etc/dbus-1/system.d/snap.*",
    "etc/modprobe.d/snap.*",
    "etc/modules-load.d/snap.*",
    "etc/systemd/user/snap.*",
    "etc/systemd/user/*.wants/snap.*",
    "etc/udev/rules.d/70-snap.*",
)
_ENABLED = {
    "snapd.socket": "sockets",
    "snapd.service": "multi-user",
    "snapd.apparmor.service": "multi-user",  # it has nothing to do, but snapd warns without it
}
_UDEV = ("systemd-udevd.service", "systemd-udevd-control.socket", "systemd-udevd-kernel.socket")

# snapd has udev reload its rules for each snap, and udev does not start where /sys is read-only.
_UDEV_FOR_SNAPD = f"[Unit]\nConditionPathIsReadWrite=\nConditionPathExists=/{_SNAPD}\n"
_NEEDS_UDEV = "[Unit]\nWants=systemd-udevd.service\nAfter=systemd-udevd.service\n"

# snapd refuses to install until it is seeded. A seed that cannot be mounted must not stop the boot.
_AFTER_SEEDING = "[Unit]\nWants=snapd.seeded.service\nAfter=snapd.seeded.service\n"
_BOUNDED_SEEDING = "[Unit]\nConditionPathExists=/dev/fuse\n[Service]\nTimeoutStartSec=180\n"


def arrange_snapd(layer: Layer) -> None:
    """Start snapd if the machine has it, and let it work if a charm installs it."""
    for unit in _UDEV:
        _write_drop_in(layer, unit, _UDEV_FOR_SNAPD)
    _write_drop_in(layer, "snapd.service", _NEEDS_UDEV)
    if not within(layer.lower.root, _SNAPD).exists():
        return
    for unit, target in _ENABLED.items():
        layer.link(f"{UNITS}/{target}.target.wants/{unit}", f"/lib/systemd/system/{unit}")
    _write_drop_in(layer, "snapd.seeded.service", _BOUNDED_SEEDING)
    _write_drop_in(layer, "grigri-boot.service", _AFTER_SEEDING)
    if layer.lower.is_image and not _only_for_lxd(layer.lower):
        keep_units(layer, "snap[-.]*")  # their mounts and services
    else:
        _hide_snaps(layer)
    # Until this is a day old, snapd does not hold up its work to fetch the store's list of names.
    layer.write("var/cache/snapd/names", "")


def _write_drop_in(layer: Layer, unit: str, text: str) -> None:
    layer.write(f"{UNITS}/{unit}.d/grigri-snaps.conf", text)


def _only_for_lxd(image: Lower) -> bool:
    """As in Ubuntu 22.04. LXD cannot run in a machine, and each would take long to set it up."""
    files = within(image.root, "var/lib/snapd").glob("**/snaps/*.snap")
    names = {file.name.partition("_")[0] for file in files}
    return {name for name in names if not re.fullmatch(r"snapd|core\d*", name)} == {"lxd"}


def _hide_snaps(layer: Layer) -> None:
    for folder in _STATE:
        layer.empty(folder)
    for folder in _PACKAGED.split():
        layer.folder(f"var/lib/snapd/{folder}")
    for pattern in _GENERATED:
        for file in layer.lower.root.glob(pattern):
            layer.remove(str(file.relative_to(layer.lower.root)))
