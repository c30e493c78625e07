"""From a tarball to an image: its hash is checked before it is unpacked, and its contents after."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from grigri.clouds.local import roots
from grigri.clouds.local.downloads import Download
from grigri.clouds.local.images import ROOT, Images
from grigri.clouds.local.tarballs import unpack
from grigri.domain.bases import Base, Runtime
from grigri.domain.errors import Invalid, NotFound, Unsupported, quoted
from grigri.domain.runtime import check_agent_can_run
from grigri.wire.images import Image


@dataclass(frozen=True)
class Intake:
    images: Images
    base: Base
    draft: Path  # for whatever is unfinished; the caller removes it
    owners: bool  # whether files can have owners other than root
    progress: Callable[[str], None]

    def add(self, source: str, wanted: str) -> Image:
        """A tarball that is the base's image already changes nothing."""
        origin = Path(source) if source.startswith("/") else Download(source)
        if isinstance(origin, Download):
            wanted = wanted or origin.published_hash()
            if present := self._present(wanted):
                return present
        self.draft.mkdir()
        with self._open(origin) as tarball:
            digest = self._checked_hash(tarball, wanted)
            if present := self._present(digest):
                return present
            size = self._unpack(tarball)
        python = inspect(self.draft / ROOT, self.base)
        image = Image(str(self.base), python, digest, size, str(origin))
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

    @contextlib.contextmanager
    def _open(self, origin: Path | Download) -> Iterator[BinaryIO]:
        if isinstance(origin, Download):
            with (self.draft / "download").open("w+b") as file:
                (self.draft / "download").unlink()
                origin.save(file, lambda done, whole: self._advance("Downloading", done, whole))
                yield file
        elif origin.is_file():
            with origin.open("rb") as file:
                yield file
        else:
            raise NotFound(f"{quoted(origin)} is not a file", cure="name a tarball or its URL")

    def _checked_hash(self, tarball: BinaryIO, wanted: str) -> str:
        self.progress("Computing the hash")
        tarball.seek(0)
        digest = hashlib.sha256()
        while block := tarball.read(2**20):
            digest.update(block)
        if wanted not in ("", digest.hexdigest()):
            cause = f"the tarball's SHA-256 is {digest.hexdigest()}, not {wanted}"
            raise Invalid(cause, cure="fetch it again, or check the hash")
        return digest.hexdigest()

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
