"""Which of MAAS's images a base, an architecture and an `image-id` ask for."""

from collections.abc import Sequence

from grigri.clouds.maas.documents import Image
from grigri.domain.bases import Base
from grigri.domain.constraints import ARCHITECTURES
from grigri.domain.errors import NotFound, quoted

_UPLOADED = "custom/"


def default_arch(images: Sequence[Image]) -> str:
    """amd64, unless MAAS has systems for other architectures only."""
    offered = {image.arch for image in images if _is_system(image)}
    return next((arch for arch in ARCHITECTURES if arch in offered), ARCHITECTURES[0])


def distro_series(images: Sequence[Image], base: Base, arch: str, image_id: str | None) -> str:
    """The image's name as a deployment takes it."""
    offered = {_full(each.name) for each in images if each.arch == arch and _is_system(each)}
    uploaded = _full(f"{base.name}{base.channel}")
    wanted = [_full(image_id)] if image_id else [f"{base.name}/{base.series}", uploaded]
    if found := next((name for name in wanted if name in offered), None):
        return found
    cure = "sync it in MAAS" if base.name == "ubuntu" else f"upload one to MAAS as {uploaded}"
    raise NotFound(
        f"MAAS has no {arch} image {quoted(image_id) if image_id else f'of {base}'}",
        cure=f"it has {', '.join(sorted(offered)) or 'none'}" if image_id else cure,
    )


def _full(name: str) -> str:
    return name if "/" in name else _UPLOADED + name


def _is_system(image: Image) -> bool:
    """MAAS lists its boot loaders, for every architecture, among its images."""
    return not image.name.startswith(("grub-", "pxelinux/"))
