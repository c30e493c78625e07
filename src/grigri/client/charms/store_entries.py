"""Which store a command uses, and what its arguments ask of it."""

from dataclasses import replace

from grigri.charms.charmhub import open_store, store_url
from grigri.charms.charmhub.listings import Store
from grigri.client.api import Client
from grigri.client.cache import cache_folder
from grigri.client.notices import notices
from grigri.domain.bases import parse_base
from grigri.domain.charm_urls import CharmUrl, parse_charm_url
from grigri.domain.errors import Misuse
from grigri.wire.models import GetModelConfig


def store_at(url: str) -> Store:
    return open_store(url, cache_folder(), notices.progress)


def store_of(client: Client) -> Store:
    return store_at(store_url_of(client))


def store_url_of(client: Client) -> str:
    setting = client.call(GetModelConfig())["charmhub-url"]
    return store_url(setting.value, is_default=setting.source == "default")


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
