"""What a store says of its charms, and the choice among their releases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from grigri.domain.bases import Base, Runtime
from grigri.domain.charm import CharmMeta, ResourceNeed
from grigri.domain.charm_urls import RISKS, Channel
from grigri.domain.frozen import frozen

Progress = Callable[[str], None]


@frozen
class Download:
    url: str
    size: int
    hash: str = ""  # in hexadecimal; a file of a folder has none
    algorithm: str = "sha256"


@frozen
class StoreResource:
    revision: int
    need: ResourceNeed
    download: Download | None  # None: an image, which machines have no use for


@frozen
class Build:
    """A revision in a channel, as a listing describes it."""

    revision: int = 0
    channel: Channel = field(default_factory=Channel)
    size: int = 0
    bases: tuple[Base, ...] = ()  # empty: any base
    architectures: tuple[str, ...] = ()  # empty: any architecture
    version: str = ""
    released: str = ""  # in RFC 3339

    def suits(self, base: Base | None, arch: str | None) -> bool:
        on_base = base is None or not self.bases or base in self.bases
        return on_base and (not arch or not self.architectures or arch in self.architectures)


@dataclass(frozen=True, kw_only=True)
class Release(Build):
    """A build with its files."""

    download: Download
    resources: dict[str, StoreResource]


@frozen
class Listing:
    name: str
    type: str  # charm or bundle
    id: str = ""
    summary: str = ""
    description: str = ""
    publisher: str = ""
    store_url: str = ""
    tags: tuple[str, ...] = ()
    charms: tuple[str, ...] = ()  # that a bundle deploys
    meta: CharmMeta | None = None  # of the default build
    default_track: str = "latest"
    default: Build = field(default_factory=Build)
    builds: tuple[Build, ...] = ()

    def with_track(self, channel: Channel) -> Channel:
        return replace(channel, track=channel.track or self.default_track)

    def bases_in(self, channel: Channel, arch: str) -> tuple[Base, ...]:
        """Those of the channel itself before those of safer ones, and then the newest first."""
        served = [x for x in self.builds if channel.follows(x.channel) and x.suits(None, arch)]
        ranked = {(RISKS.index(x.channel.risk), base) for x in served for base in x.bases}
        best = sorted(ranked, key=lambda x: (x[0], x[1].name, x[1].channel), reverse=True)
        return tuple(dict.fromkeys(base for _, base in best))


class Store(Protocol):
    def find(self, query: str, filters: Mapping[str, str]) -> list[Listing]:
        """`filters` may hold a category, a channel, a publisher and a type."""

    def info(self, name: str, channel: Channel | None = None) -> Listing:
        """`channel` chooses the default build."""

    def release(
        self, listing: Listing, channel: Channel, revision: int | None, base: Base | None, arch: str
    ) -> Release:
        """That revision, or else the channel's for that base; with the channel's resources."""

    def resource(self, listing: Listing, name: str, revision: int) -> StoreResource: ...

    def fetch(self, download: Download, label: str) -> Path:
        """A checked copy on this host, which the caller must not change."""


def best_base(offered: Sequence[Base], runtime: Runtime) -> Base:
    """The machine's own base, or else one whose packed dependencies suit its Python."""
    return max(offered, key=lambda base: (base == runtime.base, base.python == runtime.python))
