"""From a tarball to an image: its hash is checked before it is unpacked, and its contents after."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from grigri import downloads
from grigri.clouds.local import roots
from grigri.clouds.local.images.signed_sums import published_hash
from grigri.clouds.local.images.store import Images
from grigri.clouds.local.images.tarballs import unpack
from grigri.domain.bases import Base, Runtime, juju_arch
from grigri.domain.errors import Invalid, NotFound, Unsupported, quoted
from grigri.domain.images import OFFICIAL_SERVER, official_image_url
from grigri.domain.runtime import check_agent_can_run
from grigri.hosting.images import ROOT, Image

MOST_DOWNLOAD_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Importer:
    images: Images
    base: Base
    draft: Path  # for whatever is unfinished; the caller removes it
    owners: bool  # whether files can have owners other than root
    progress: Callable[[str], None]

    def add(self, source: str, wanted: str) -> Image:
        """From a path or a URL. A tarball that is the base's image already changes nothing."""
        if not source.startswith("/"):
            keys = self.images.keys if source.startswith(f"{OFFICIAL_SERVER}/") else None
            return self._download(source, wanted or published_hash(source, self.base, keys))
        if not Path(source).is_file():
            raise NotFound(f"{quoted(source)} is not a file", cure="name a tarball or its URL")
        digest = self._hash(Path(source))
        _check_hash(digest, wanted or digest)
        return self._present(digest) or self._install(Path(source), digest, source)

    def add_official(self, server: str) -> Image:
        self.progress("Checking the signed sums")
        url = official_image_url(server, self.base, juju_arch(os.uname().machine))
        return self._download(url, published_hash(url, self.base, self.images.keys))

    def _download(self, url: str, wanted: str) -> Image:
        if present := self._present(wanted):
            return present
        self.images.downloads.mkdir(0o700, exist_ok=True)
        file = self.images.downloads / f"{self.base}-{wanted}"
        for outdated in set(self.images.downloads.glob(f"{self.base}-*")) - {file}:
            outdated.unlink()
        was_resumed = file.exists()
        advanced = partial(self._advance, "Downloading")
        downloads.download(url, file, most_bytes=MOST_DOWNLOAD_BYTES, advanced=advanced)
        try:
            if (digest := self._hash(file)) == wanted or not was_resumed:
                _check_hash(digest, wanted)
                return self._install(file, digest, downloads.shown(url))
        finally:
            file.unlink()
        return self._download(url, wanted)  # The part that was kept may be the damaged one.

    def _install(self, file: Path, digest: str, source: str) -> Image:
        self.draft.mkdir()
        with file.open("rb") as tarball:
            size = self._unpack(tarball)
        image = Image(str(self.base), inspect(self.draft / ROOT, self.base), digest, size, source)
        self.progress("Writing to disk")
        self.images.install(image, self.draft)
        return image

    def _present(self, digest: str) -> Image | None:
        """The image that has this hash already. Refuses early if another cannot give way."""
        image = self.images.get(str(self.base))
        if image and image.sha256 != digest:
            self.images.check_unused(image.base)
            return None
        return image

    def _hash(self, file: Path) -> str:
        self.progress("Computing the hash")
        with file.open("rb") as tarball:
            return hashlib.file_digest(tarball, "sha256").hexdigest()

    def _unpack(self, tarball: BinaryIO) -> int:
        whole = os.fstat(tarball.fileno()).st_size
        return unpack(
            tarball,
            self.draft / ROOT,
            owners=self.owners,
            advanced=lambda: self._advance("Unpacking", tarball.tell(), whole),
        )

    def _advance(self, step: str, done: int, whole: int) -> None:
        amount = f"{100 * done // whole}% of {whole >> 20}" if whole else str(done >> 20)
        self.progress(f"{step}: {amount} MiB")


def _check_hash(digest: str, wanted: str) -> None:
    if digest != wanted:
        cause = f"the tarball's SHA-256 is {digest}, not {wanted}"
        raise Invalid(cause, cure="fetch it again, or check the hash")


def inspect(root: Path, base: Base) -> str:
    """Refuse a root filesystem that cannot be a machine of this base. Returns its Python."""
    # A machine's layer is written through these, so none may be a link.
    folders = [root / name for name in ("etc", "usr", "var")]
    if any(each.is_symlink() or not each.is_dir() for each in folders):
        cure = "make one whose top holds the folders etc, usr and var"
        raise Invalid("the tarball is not a root filesystem", cure=cure)
    if not roots.os_release(root):
        raise Invalid("the image has no /etc/os-release to name its base", cure="add that file")
    if (real := roots.base_of(root)) != base:
        raise Invalid(f"the image is of {quoted(real)}", cure="add it under that base")
    for path, package in ((roots.SYSTEMD, "systemd"), (roots.PYTHON, "python3")):
        if not roots.within(root, path).is_file():
            raise Unsupported(f"the image has no {package}", cure="make one with that package")
    if roots.processor_of(roots.within(root, roots.SYSTEMD)) != roots.processor_of(Path("/bin/sh")):
        cure = f"use one for {os.uname().machine}"
        raise Unsupported("the image is for another architecture than this host's", cure=cure)
    if not (python := roots.named_python(root)):
        cure = "make /usr/bin/python3 a link to python3.N"
        raise Unsupported("the image's Python has no version in its name", cure=cure)
    check_agent_can_run(Runtime(base, python, ""))
    return python
