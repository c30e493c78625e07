"""What a store says of its charms, and the choice among their releases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from grigri.domain.bases import Base, Runtime
from grigri.domain.charm_urls import Channel

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Download:
    url: str
    size: int
    hash: str = ""  # in hexadecimal; a file of a folder has none
    algorithm: str = "sha256"


@dataclass(frozen=True)
class StoreResource:
    revision: int
    download: Download | None  # None: an image, which machines have no use for


@dataclass(frozen=True)
class Release:
    revision: int
    channel: Channel
    download: Download
    bases: tuple[Base, ...] = ()  # empty: any base
    architectures: tuple[str, ...] = ()  # empty: any architecture
    resources: dict[str, StoreResource] = field(default_factory=dict)

    def suits(self, base: Base | None, arch: str) -> bool:
        on_base = base is None or not self.bases or base in self.bases
        return on_base and (not self.architectures or arch in self.architectures)


@dataclass(frozen=True)
class Listing:
    name: str
    type: str  # charm or bundle
    id: str = ""
    summary: str = ""
    description: str = ""
    publisher: str = ""
    default_track: str = "latest"
    releases: tuple[Release, ...] = ()

    def with_track(self, channel: Channel) -> Channel:
        return replace(channel, track=channel.track or self.default_track)

    def bases_in(self, channel: Channel, arch: str) -> tuple[Base, ...]:
        """Newest first."""
        served = [each for each in self.releases if channel.follows(each.channel)]
        bases = {base for each in served if each.suits(None, arch) for base in each.bases}
        return tuple(sorted(bases, key=lambda base: (base.name, base.channel), reverse=True))


class Store(Protocol):
    def find(self, query: str) -> list[Listing]: ...

    def info(self, name: str) -> Listing: ...

    def release(
        self, listing: Listing, channel: Channel, revision: int | None, base: Base | None, arch: str
    ) -> Release:
        """That revision, or else the channel's for that base."""

    def resource(self, listing: Listing, name: str, revision: int) -> StoreResource: ...

    def fetch(self, download: Download, label: str) -> Path:
        """A checked copy on this host, which the caller must not change."""


def best_base(offered: Sequence[Base], runtime: Runtime) -> Base:
    """The machine's own base, or else one whose packed dependencies suit its Python."""
    return max(offered, key=lambda base: (base == runtime.base, base.python == runtime.python))
