"""Packing a charm with this user's cache and images, for `grigri pack` and `charmcraft pack`."""

from collections.abc import Sequence
from pathlib import Path

from grigri.charms.build import builder
from grigri.cli.terminal import terminal
from grigri.client.cache import cache_folder
from grigri.domain.bases import Base


def pack_folder(folder: Path, output: Path | None, only: Sequence[str | int] = ()) -> list[Path]:
    return builder.pack(
        folder,
        output=output,
        cache=cache_folder(),
        progress=terminal.progress,
        warn=terminal.warn,
        base_root=_image,
        only=only,
    )


def _image(base: Base) -> Path | None:
    from grigri.client.images import base_root

    return base_root(base, terminal.progress)
