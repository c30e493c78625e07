"""A folder of archives as an offline store. Every channel serves the highest revision."""

import re
from pathlib import Path

from grigri.charms.archive import read_archive
from grigri.charms.charmhub.listings import Download, Listing, Release, StoreResource
from grigri.domain.bases import Base
from grigri.domain.charm import CharmMeta
from grigri.domain.charm_urls import Channel
from grigri.domain.errors import NotFound, failing_to, quoted


class FolderStore:
    def __init__(self, folder: Path) -> None:
        if not (folder.is_absolute() and folder.is_dir()):
            raise NotFound(
                f"the store {quoted(folder, 300)} is neither a URL nor a folder's absolute path",
                cure="correct charmhub-url",
            )
        self._folder = folder

    def find(self, query: str) -> list[Listing]:
        listings = map(self.info, sorted({_name(path) for path in self._archives()}))
        return [each for each in listings if query.lower() in f"{each.name} {each.summary}".lower()]

    def info(self, name: str) -> Listing:
        found = [(path, _meta(path)) for path in self._archives() if _name(path) == name]
        if not found:
            raise NotFound(
                f"charm or bundle {quoted(name)} not found in {quoted(self._folder, 300)}",
                cure=f"put it there as {name}.charm",
            )
        releases = sorted((self._release(*each) for each in found), key=lambda r: -r.revision)
        path, meta = found[-1]
        return Listing(
            name,
            path.suffix[1:],
            summary=meta.summary,
            description=meta.description,
            releases=tuple(releases),
        )

    def release(
        self, listing: Listing, channel: Channel, revision: int | None, base: Base | None, arch: str
    ) -> Release:
        for each in listing.releases:
            if each.revision == revision or (revision is None and each.suits(base, arch)):
                return each
        wanted = f"for {base or arch}" if revision is None else revision
        raise NotFound(
            f'"{listing.name}" has no revision {wanted}', cure=f"run 'grigri info {listing.name}'"
        )

    def resource(self, listing: Listing, name: str, revision: int) -> StoreResource:
        for each in self._resources(listing.name, name):
            if each.revision == revision:
                return each
        raise NotFound(f"the store has no revision {revision} of the resource {quoted(name)}")

    def fetch(self, download: Download, label: str) -> Path:
        return Path(download.url)

    def _archives(self) -> list[Path]:
        paths = sorted(self._folder.glob("[!.]*"))
        return [path for path in paths if path.suffix in (".charm", ".bundle") and path.is_file()]

    def _release(self, path: Path, meta: CharmMeta) -> Release:
        resources = {
            name: max(found, key=lambda each: each.revision)
            for name in meta.resources
            if (found := self._resources(_name(path), name))
        }
        revision, channel = _revision(path, meta.revision or 0), Channel("latest")
        return Release(revision, channel, _file(path), meta.bases, meta.architectures, resources)

    def _resources(self, charm: str, name: str) -> list[StoreResource]:
        paths = self._folder.glob(f"{charm}_{name}_r[0-9]*.resource")
        return [StoreResource(_revision(path, 0), _file(path)) for path in paths]


def _name(path: Path) -> str:
    return path.stem.partition("_")[0]


def _revision(path: Path, default: int) -> int:
    match = re.search(r"_r([0-9]{1,9})$", path.stem)
    return int(match[1]) if match else default


def _file(path: Path) -> Download:
    return Download(str(path), path.stat().st_size)


def _meta(path: Path) -> CharmMeta:
    with failing_to(f"read {quoted(path.name)} in the store"):
        return read_archive(path) if path.suffix == ".charm" else CharmMeta(_name(path))
