"""The roots that lie under saved disks, which no snapshot holds, and how they have changed."""

from pathlib import Path

from grigri.clouds.local.images.store import Images
from grigri.clouds.local.roots import base_of
from grigri.clouds.local.sandbox import Record
from grigri.clouds.local.snapshots.catalogue import SavedMachine
from grigri.clouds.snapshots import Drift

_CHANGED_BY_PACKAGES = ("usr/bin", "usr/lib", "var/lib/dpkg/status")
_MAKE_AGAIN = "deploy the model again, and make a new snapshot"


class Roots:
    def __init__(self, host: Path, images: Images) -> None:
        self._host, self._images = host, images

    def identify(self, record: Record) -> tuple[str, str]:
        """The base of a machine's root as it is now, and its version. A missing one has none."""
        if record.image:
            image = self._images.get(record.image)
            return record.image, image.sha256 if image else ""
        paths = (self._host / path for path in _CHANGED_BY_PACKAGES)
        changed = max((path.stat().st_mtime_ns for path in paths if path.exists()), default=0)
        return str(base_of(self._host)), str(changed)

    def drift(self, saved: SavedMachine) -> Drift | None:
        base, version = self.identify(saved.record)
        if (base, version) == (saved.base, saved.root_version):
            return None
        if saved.record.image:
            fate = "has changed" if version else "is gone"
            cause = f"the image of {base} under its machines {fate}"
            cure = f"add the image whose SHA-256 is {saved.root_version}, or {_MAKE_AGAIN}"
            return Drift(cause, cure, is_fatal=True)
        if base != saved.base:
            cause = f"its machines lie on the host's root, which was {saved.base} and is now {base}"
            return Drift(cause, _MAKE_AGAIN, is_fatal=True)
        cause = "the host's packages have changed since it was made, and its machines see them"
        return Drift(cause, f"if they misbehave, {_MAKE_AGAIN}")
