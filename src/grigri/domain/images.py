"""Where the makers of a base publish its root filesystem."""

from grigri.domain.bases import Base
from grigri.domain.runtime import OLDEST_PYTHON

LONG_TERM_BASES = tuple(Base("ubuntu", channel) for channel in ("22.04", "24.04", "26.04"))


def official_image_command(base: Base, arch: str) -> str | None:
    """The command that adds a base's official image, if one is known and the agent runs on it."""
    if base.name != "ubuntu" or not base.python:
        return None
    if tuple(map(int, base.python.split("."))) < OLDEST_PYTHON:
        return None
    folder = f"https://cloud-images.ubuntu.com/releases/{base.series}/release"
    tarball = f"ubuntu-{base.channel}-server-cloudimg-{arch}-root.tar.xz"
    return f"grigri add-image {base} {folder}/{tarball}"
