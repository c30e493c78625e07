"""Ubuntu's official root filesystems: where they are, and when one is downloaded unasked."""

from grigri.domain.bases import Base
from grigri.domain.runtime import is_too_old

LONG_TERM_BASES = tuple(Base("ubuntu", channel) for channel in ("22.04", "24.04", "26.04"))
OFFICIAL_SERVER = "https://cloud-images.ubuntu.com"


def has_official_image(base: Base) -> bool:
    """Whether one is known that the agent can run on."""
    return base.name == "ubuntu" and base.python is not None and not is_too_old(base.python)


def official_image_url(server: str, base: Base, arch: str) -> str:
    """`server` is the official one or a mirror, with or without its `releases` folder."""
    releases = server.rstrip("/").removesuffix("/releases") + "/releases"
    tarball = f"ubuntu-{base.channel}-server-cloudimg-{arch}-root.tar.xz"
    return f"{releases}/{base.series}/release/{tarball}"


def image_server(mirror: str, *, uses_public_store: bool) -> str | None:
    """Where a missing image comes from by itself. A site with a store of its own may be offline."""
    return mirror or (OFFICIAL_SERVER if uses_public_store else None)
