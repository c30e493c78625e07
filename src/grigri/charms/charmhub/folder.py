"""A folder of archives as an offline store. Every channel serves the highest revision."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path

from grigri.charms.archive import read_archive
from grigri.charms.charmhub.listings import Download, Listing, Release, StoreResource
from grigri.domain.bases import Base
from grigri.domain.charm import CharmMeta, ResourceNeed
from grigri.domain.charm_urls import Channel
from grigri.domain.errors import NotFound, Unsupported, failing_to, quoted


class FolderStore:
    def __init__(self, folder: Path) -> None:
        if not (folder.is_absolute() and folder.is_dir()):
            raise NotFound(
                f"the store {quoted(folder, 300)} is neither a URL nor a folder's absolute path",
                cure="correct charmhub-url",
            )
        self._folder = folder
        self._read: dict[Path, CharmMeta] = {}

    def find(self, query: str, filters: Mapping[str, str]) -> list[Listing]:
        if filters.keys() & {"category", "publisher"}:
            raise Unsupported("a folder has no categories or publishers to search by")
        listings = map(self.info, sorted({_name(path) for path in self._archives()}))
        return [
            each
            for each in listings
            if query.lower() in f"{each.name} {each.summary}".lower()
            and filters.get("type", each.type) == each.type
        ]

    def info(self, name: str, channel: Channel | None = None) -> Listing:
        releases = self._releases(name)
        if not releases:
            raise NotFound(
                f"charm or bundle {quoted(name)} not found in {quoted(self._folder, 300)}",
                cure=f"put it there as {name}.charm",
            )
        path = Path(releases[0].download.url)
        meta = self._meta(path)
        return Listing(
            name,
            path.suffix[1:],
            summary=meta.summary,
            description=meta.description,
            meta=meta,
            default=releases[0],
            builds=tuple(releases),
        )

    def release(
        self, listing: Listing, channel: Channel, revision: int | None, base: Base | None, arch: str
    ) -> Release:
        for each in self._releases(listing.name):
            if each.revision == revision or (revision is None and each.suits(base, arch)):
                return each
        wanted = f"for {base or arch}" if revision is None else revision
        raise NotFound(
            f'"{listing.name}" has no revision {wanted}', cure=f"run 'grigri info {listing.name}'"
        )

    def resource(self, listing: Listing, name: str, revision: int) -> StoreResource:
        for each in self._resources(listing.name, name, ResourceNeed("file")):
            if each.revision == revision:
                return each
        raise NotFound(f"the store has no revision {revision} of the resource {quoted(name)}")

    def fetch(self, download: Download, label: str) -> Path:
        return Path(download.url)

    def _archives(self) -> list[Path]:
        paths = sorted(self._folder.glob("[!.]*"))
        return [path for path in paths if path.suffix in (".charm", ".bundle") and path.is_file()]

    def _releases(self, name: str) -> list[Release]:
        """The highest revision first."""
        releases = [self._release(path) for path in self._archives() if _name(path) == name]
        return sorted(releases, key=lambda each: -each.revision)

    def _release(self, path: Path) -> Release:
        meta, file = self._meta(path), _file(path)
        resources = {
            name: max(found, key=lambda each: each.revision)
            for name, need in meta.resources.items()
            if (found := self._resources(_name(path), name, need))
        }
        return Release(
            revision=_revision(path, meta.revision or 0),
            channel=Channel("latest"),
            size=file.size,
            bases=meta.bases,
            architectures=meta.architectures,
            version=meta.version,
            download=file,
            resources=resources,
        )

    def _resources(self, charm: str, name: str, need: ResourceNeed) -> list[StoreResource]:
        paths = self._folder.glob(f"{glob.escape(f'{charm}_{name}')}_r[0-9]*.resource")
        return [StoreResource(_revision(path, 0), need, _file(path)) for path in paths]

    def _meta(self, path: Path) -> CharmMeta:
        if path.suffix == ".bundle":
            return CharmMeta(_name(path))
        if path not in self._read:
            with failing_to(f"read {quoted(path.name)} in the store"):
                self._read[path] = read_archive(path)
        return self._read[path]


def _name(path: Path) -> str:
    return path.stem.partition("_")[0]


def _revision(path: Path, default: int) -> int:
    match = re.search(r"_r([0-9]{1,9})$", path.stem)
    return int(match[1]) if match else default


def _file(path: Path) -> Download:
    return Download(str(path), path.stat().st_size)
