"""The root filesystems that all of one user's controllers share: `images/BASE` in their data.

An image appears, changes and goes by one rename. That happens under the lock that a machine holds
from choosing its image until its record names it, so no image changes under a machine.
"""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from grigri.clouds.local.programs import exchange, flush_filesystem
from grigri.clouds.local.sandbox import DamagedRecord, read_records
from grigri.clouds.local.snapshots.catalogue import Catalogue
from grigri.domain.errors import Conflict, NotFound
from grigri.file_locks import locked
from grigri.hosting.images import Image, image_root

_FACTS = "image.json"


class Images:
    def __init__(self, data: Path) -> None:
        self._data = data
        self.folder = data / "images"
        self.keys = data / "image-keys"  # that may sign a mirror's sums, beside Ubuntu's
        self.downloads = data / "image-downloads"  # unfinished ones

    def root(self, base: str) -> Path:
        return image_root(self._data, base)

    def get(self, base: str) -> Image | None:
        try:
            return Image(**json.loads((self.folder / base / _FACTS).read_text()))
        except FileNotFoundError:
            return None

    def all(self) -> list[Image]:
        found = (self.get(folder.name) for folder in sorted(self.folder.glob("*@*")))
        return [replace(each, machines=self._machines(each.base)) for each in found if each]

    @contextlib.contextmanager
    def unchanging(self) -> Iterator[None]:
        with locked(self.folder):
            yield

    def check_unused(self, base: str) -> None:
        if machines := self._machines(base):
            more = f" and {len(machines) - 3} more" if machines[3:] else ""
            cause = f"the present image is in use by {', '.join(machines[:3])}{more}"
            raise Conflict(cause, cure="remove those machines first")
        for controller in sorted(self._data.glob("controllers/*")):
            for record in Catalogue(controller / "cloud").records():
                if record.image == base:
                    cause = f"a snapshot of {controller.name}:{record.id} needs the present image"
                    raise Conflict(cause, cure="run 'grigri snapshots', and remove it first")

    def install(self, image: Image, draft: Path) -> None:
        """Take in a folder that holds the image's root. An image that it replaces is left there."""
        (draft / _FACTS).write_text(json.dumps(asdict(image)))
        flush_filesystem(draft)
        with self.unchanging():
            place = self.folder / image.base
            if place.exists():
                self.check_unused(image.base)
                exchange(draft, place)
            else:
                draft.rename(place)

    def remove(self, base: str, scrap: Path) -> None:
        with self.unchanging():
            if not (self.folder / base).exists():
                raise NotFound("there is none", cure="run 'grigri images' to list them")
            self.check_unused(base)
            (self.folder / base).rename(scrap)

    def _machines(self, base: str) -> tuple[str, ...]:
        return tuple(
            f"{controller.name}:{record.id}"
            for controller in sorted(self._data.glob("controllers/*"))
            for record in read_records(controller / "cloud/machines")
            if record.image == base or isinstance(record, DamagedRecord)  # of an unknown image
        )
