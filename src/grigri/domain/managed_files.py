"""The files that grigri keeps on every machine: the boot script writes them, then the agent."""

from collections.abc import Mapping
from typing import Any

from grigri.domain.proxies import proxy_files

# Only a file that starts with it is ever removed.
HEADER = "# Written by grigri from the model's config. Changes here are lost.\n"

NEEDRESTART_FILE = "etc/needrestart/conf.d/grigri.conf"
# A restart of these would cut off the very hook or boot that upgraded a library, or stop guests.
NEEDRESTART_TEXT = "$nrconf{override_rc}{qr(^(jujud|grigri)-)} = 0;\n"


def managed_files(config: Mapping[str, Any]) -> dict[str, str]:
    """By path from the root, without the header. A file that should not exist is empty."""
    return proxy_files(config) | {NEEDRESTART_FILE: NEEDRESTART_TEXT}
