"""Which store a command uses, and which release in it a name stands for."""

import os
import platform
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from grigri.charms.charmhub import open_store
from grigri.charms.charmhub.listings import Listing, Release, Store, best_base
from grigri.client.api import Client
from grigri.client.cache import cache_folder
from grigri.client.notices import notices
from grigri.domain.bases import Base, Runtime, juju_arch, parse_base
from grigri.domain.charm import Origin
from grigri.domain.charm_urls import CharmUrl, parse_channel, parse_charm_url
from grigri.domain.errors import Misuse
from grigri.domain.frozen import frozen
from grigri.wire.models import GetModelConfig

HOST_ARCH = juju_arch(platform.machine())


@frozen
class StoreEntry:
    store: Store
    listing: Listing
    release: Release
    origin: Origin

    def fetch(self) -> Path:
        return self.store.fetch(self.release.download, self.listing.name)


def store_at(url: str) -> Store:
    return open_store(url, cache_folder(), notices.progress)


def store_of(client: Client) -> Store:
    """$CHARMHUB_URL replaces the default, and never a URL that someone has set."""
    setting = client.call(GetModelConfig())["charmhub-url"]
    override = os.environ.get("CHARMHUB_URL") if setting.source == "default" else None
    return store_at(override or setting.value)


def wanted_charm(reference: str, revision: int | None, base: str | None) -> CharmUrl:
    """A reference with the flags that complete it."""
    url = parse_charm_url(reference)
    if None not in (revision, url.revision) and revision != url.revision:
        raise Misuse(f"{reference} names another revision than {revision}")
    url = replace(
        url,
        revision=url.revision if revision is None else revision,
        base=parse_base(base) if base else url.base,
    )
    if url.retired:
        parts = (("charm", url.name), ("base", url.base), ("revision", url.revision))
        read = ", ".join(f"{label} {value}" for label, value in parts if value is not None)
        notices.warn(f"the charm store is gone; {reference} is read as Charmhub's {read}")
    return url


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
