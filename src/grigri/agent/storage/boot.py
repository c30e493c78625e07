"""Mounting storage at boot, with no controller: after /etc/fstab, and before any service.

This covers what fstab cannot: block devices, volumes that the cloud mounts, and making the location
of failed storage read-only.
"""

import sys

from grigri.agent.layout import Layout
from grigri.agent.storage.disks import Disk
from grigri.agent.storage.receipts import read_receipts
from grigri.domain.errors import GrigriError
from grigri.domain.storage import BOOT_SERVICE
from grigri.durable import write_durably

# In LXD's virtual machines, its agent mounts the volumes.
_SERVICE = """\
[Unit]
Description=grigri's storage
DefaultDependencies=no
After=local-fs.target lxd-agent.service incus-agent.service
Before=sysinit.target systemd-tmpfiles-setup.service shutdown.target
Conflicts=shutdown.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={tools}/jujud storage {home}/agent.conf
"""


def enable_boot_service(layout: Layout) -> None:
    unit = layout.root / "etc/systemd/system" / BOOT_SERVICE
    text = _SERVICE.format(tools=layout.tools, home=layout.home).encode()
    if not unit.exists() or unit.read_bytes() != text:
        write_durably(unit, text, 0o644)
    if not (link := unit.with_name("sysinit.target.wants") / BOOT_SERVICE).is_symlink():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(unit)


def mount_at_boot(layout: Layout) -> bool:
    """Returns whether all of it is in place."""
    whole = True
    for receipt in read_receipts(layout):
        if receipt.storage.location and receipt.restored is not None:
            try:
                Disk(layout.root, receipt.storage).mount()
            except (GrigriError, OSError) as error:
                print(f"ERROR cannot mount storage {receipt.storage.id}: {error}", file=sys.stderr)
                whole = False
    return whole
