"""container-inherit-properties: what cloud-init told the host, passed on to its containers."""

import base64
import contextlib
import gzip
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from grigri.agent.host.facts import describe_machine
from grigri.domain.bases import Base
from grigri.domain.userdata import inherited_properties

# MAAS gives its sources as `sources_list`.
_APT_KEYS = {
    "apt-primary": ("primary",),
    "apt-security": ("security",),
    "apt-sources": ("sources", "sources_list"),
}


def with_inherited(
    user_data: str, properties: str, base: Base, warn: Callable[[str], None], root: Path = Path("/")
) -> str:
    """Apt settings name a release, so they pass only to a container of the host's own base."""
    if not (names := inherited_properties(properties)):
        return user_data

    import yaml

    document, host = yaml.safe_load(user_data), _host_config(root, warn)
    apt_keys = [key for name in names for key in _APT_KEYS.get(name, ())]
    if apt := {key: value for key, value in _apt(host).items() if key in apt_keys}:
        if base == describe_machine().base:
            document["apt"] = _apt(document) | apt
        else:
            warn(f"a container of {base} does not inherit apt settings, as its host's base differs")
    if "ca-certs" in names and (certificates := host.get("ca_certs") or host.get("ca-certs")):
        document.pop("ca-certs", None)
        document["ca_certs"] = certificates
    return f"#cloud-config\n{yaml.safe_dump(document)}"


def _apt(config: dict[str, Any]) -> dict[str, Any]:
    apt = config.get("apt")
    return apt if isinstance(apt, dict) else {}


def _host_config(root: Path, warn: Callable[[str], None]) -> dict[str, Any]:
    """A later file's key replaces an earlier one's."""
    import yaml

    config: dict[str, Any] = {}
    for path in (
        *sorted(root.glob("etc/cloud/cloud.cfg.d/*.cfg")),
        *root.glob("var/lib/cloud/instance/vendor-data.txt"),
        *root.glob("root/curtin-install-cfg.yaml"),
    ):
        try:
            found = yaml.safe_load(_unpacked(path.read_bytes()))
        except (OSError, EOFError, ValueError, RecursionError, zlib.error, yaml.YAMLError):
            warn(f"containers inherit nothing from {path}, which cannot be read as YAML")
        else:
            config |= found if isinstance(found, dict) else {}
    return config


def _unpacked(data: bytes) -> bytes:
    """Vendor data may be in base64, compressed, or both."""
    with contextlib.suppress(ValueError):
        data = base64.b64decode(b"".join(data.split()), validate=True)
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
