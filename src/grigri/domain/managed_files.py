"""The files that grigri manages on every machine, written by the boot script and the agent."""

from collections.abc import Mapping
from typing import Any

from grigri.domain.proxies import proxy_files

# Only a file that starts with it is ever removed.
HEADER = "# Written by grigri from the model's config. Changes here are lost.\n"

NEEDRESTART_FILE = "etc/needrestart/conf.d/grigri.conf"
# A restart of these would cut off the very hook or boot that upgraded a library, or stop guests.
NEEDRESTART_TEXT = "$nrconf{override_rc}{qr(^(jujud|grigri)-)} = 0;\n"

# A first boot that starts the agent early holds this until the agent may go on.
BOOT_LOCK = "run/grigri-boot.lock"

# Under /etc/apt. The first archive in the first of these that has one is the distribution's.
SOURCES = ("sources.list.d/ubuntu.sources", "sources.list.d/debian.sources", "sources.list")
# Its suites are in Ubuntu's main archive too, and so in any mirror. Debian's are not.
UBUNTU_SECURITY = "http://security.ubuntu.com/ubuntu"


def managed_files(config: Mapping[str, Any]) -> dict[str, str]:
    """By path from the root, without the header. A file that should not exist is empty."""
    return proxy_files(config) | {NEEDRESTART_FILE: NEEDRESTART_TEXT}
