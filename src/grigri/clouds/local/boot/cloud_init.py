"""Runs a root's own cloud-init in a local machine, once, for user data that needs it.

Its services stay disabled, so no machine runs it unasked. Its only datasource is a seed on the
machine's disk, so it asks no metadata address.
"""

import json
from pathlib import Path

from grigri.clouds.local.layers import Layer
from grigri.clouds.local.roots import within

_SEED = "var/lib/cloud/seed/nocloud"
_SETTINGS = "etc/cloud/cloud.cfg.d"
_LOGGING = f"{_SETTINGS}/05_logging.cfg"

# What the local cloud has settled itself, or a machine has no use for. User data overrides these.
_DEFAULTS = {
    "datasource_list": ["NoCloud"],
    "datasource": {"NoCloud": {"fs_label": None}},
    "network": {"config": "disabled"},
    "preserve_hostname": True,
    "manage_etc_hosts": False,
    "growpart": {"mode": "off"},
    "resize_rootfs": False,
    "grub_dpkg": {"enabled": False},
    "locale": "false",
    "ssh_deletekeys": False,
    "ssh_genkeytypes": ["ed25519"],
    "ssh": {"emit_keys_to_console": False},
    "no_ssh_fingerprints": True,
}

# A module that fails stops no later one; the boot script, in the last stage, reports it.
STAGES = """\
cloud-init init --local
cloud-init init
cloud-init modules --mode config
cloud-init modules --mode final
"""


def has_cloud_init(root: Path) -> bool:
    return all(
        within(root, path).exists() for path in ("usr/bin/cloud-init", "etc/cloud/cloud.cfg")
    )


def seed(layer: Layer, instance_id: str, user_data: str) -> None:
    """A host's own instance data and settings, such as its installer's, are left out."""
    layer.empty("var/lib/cloud")
    if not layer.lower.is_image:
        layer.empty(_SETTINGS)
        if (logging := within(layer.lower.root, _LOGGING)).exists():
            layer.write(_LOGGING, logging.read_text("utf-8"))
    layer.write("var/log/cloud-init.log", "", 0o640)
    layer.write(f"{_SETTINGS}/~grigri.cfg", json.dumps(_DEFAULTS))  # the last name wins
    layer.write(f"{_SEED}/meta-data", json.dumps({"instance-id": instance_id}))
    layer.write(f"{_SEED}/user-data", user_data, 0o600)
