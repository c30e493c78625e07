"""Which image a machine boots: the server's own under Juju's alias for it, or else Ubuntu's."""

import re
from collections.abc import Collection

from grigri.clouds.protocol import LaunchSpec
from grigri.domain.bases import DEFAULT_BASE, Base
from grigri.domain.lxd_config import UBUNTU_IMAGES, image_alias
from grigri.domain.names import natural_order

# Incus takes only images with metadata of its own, which Ubuntu's server does not list.
_INCUS_IMAGES = "https://images.linuxcontainers.org"


def default_base(aliases: Collection[str], arch: str) -> Base:
    """The usual default, unless the server holds only other bases: then the newest of those."""
    pattern = re.compile(rf"juju/([a-z][a-z0-9-]*)@([a-z0-9.]+)/{re.escape(arch)}")
    held = [Base(match[1], match[2]) for match in map(pattern.fullmatch, aliases) if match]
    if not held or DEFAULT_BASE in held:
        return DEFAULT_BASE
    return max(held, key=lambda base: (natural_order(base.python or ""), natural_order(str(base))))


def image_source(
    spec: LaunchSpec, arch: str, aliases: Collection[str], remote: str, *, incus: bool = False
) -> dict[str, str]:
    """The `source` of a new instance. If the image is missing, LXD is left to say so."""
    if chosen := spec.constraints.text("image-id"):
        is_fingerprint = chosen not in aliases and re.fullmatch(r"[0-9a-f]{12,64}", chosen)
        return {"type": "image", "fingerprint" if is_fingerprint else "alias": chosen}
    virtual = spec.constraints.text("virt-type") == "virtual-machine"
    alias = image_alias(spec.base, arch, virtual=virtual)
    if alias in aliases or spec.base.name != "ubuntu":
        return {"type": "image", "alias": alias}
    release = spec.base.channel
    return {
        "type": "image",
        "mode": "pull",
        "protocol": "simplestreams",
        "server": remote or (_INCUS_IMAGES if incus else UBUNTU_IMAGES),
        "alias": f"ubuntu/{release}/cloud/{arch}" if incus else f"{release}/{arch}",
    }


def image_cure(source: dict[str, str], aliases: Collection[str], words: str) -> str | None:
    """What to do when LXD refuses a launch in these words, if a local image is what it lacks."""
    if "server" in source or source.get("alias") in aliases or "image" not in words.lower():
        return None
    if "fingerprint" in source:
        return f"give LXD the image {source['fingerprint']}"
    return f"give LXD an image that has cloud-init, with the alias {source['alias']}"
