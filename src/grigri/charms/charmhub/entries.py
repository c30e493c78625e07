"""Which release in a store a name stands for."""

from collections.abc import Callable
from pathlib import Path

from grigri.charms.charmhub.listings import Listing, Release, Store, best_base
from grigri.charms.source import HOST_ARCH
from grigri.domain.bases import Base, Runtime
from grigri.domain.charm import Origin
from grigri.domain.charm_urls import CharmUrl, parse_channel
from grigri.domain.frozen import frozen


@frozen
class StoreEntry:
    store: Store
    listing: Listing
    release: Release
    origin: Origin

    def fetch(self) -> Path:
        return self.store.fetch(self.release.download, self.listing.name)


def look_up(
    store: Store,
    url: CharmUrl,
    channel: str | None,
    runtime_for: Callable[[tuple[Base, ...]], Runtime] | None = None,
) -> StoreEntry:
    """`runtime_for` says what would run a charm of some bases. Without it, the newest wins."""
    asked = parse_channel(channel or "stable")
    listing = store.info(url.name)
    tracked, base, arch = listing.with_track(asked), url.base, url.arch or HOST_ARCH
    if listing.type == "charm" and url.revision is None:
        if runtime_for:
            runtime = runtime_for(listing.bases_in(tracked, arch))
            arch = url.arch or runtime.arch
            if (offered := listing.bases_in(tracked, arch)) and base not in offered:
                base = best_base(offered, runtime)
        base = base or next(iter(listing.bases_in(tracked, arch)), None)
    release = store.release(listing, tracked, url.revision, base, arch)
    if not release.suits(None, arch):  # A revision is for its own architecture, not this host's.
        arch = release.architectures[0]
    origin = Origin(url.name, release.revision, str(tracked), arch)
    return StoreEntry(store, listing, release, origin)
