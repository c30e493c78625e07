"""What `find` and `info` show of a store's listings, under Juju's keys."""

import textwrap
from collections.abc import Iterable, Sequence

from grigri.charms.charmhub.listings import Build, Listing
from grigri.cli.render.table import table
from grigri.cli.render.yaml_text import to_yaml
from grigri.domain.bases import Base
from grigri.domain.charm import CharmMeta, Option
from grigri.domain.charm_urls import ARCHITECTURES, RISKS
from grigri.domain.documents import Json


def found_document(listing: Listing) -> Json:
    bases = listing.default.bases
    return {
        **_identity(listing),
        "version": listing.default.version,
        **_present(
            architectures=sorted(listing.default.architectures) or (bases and ["all"]),
            os=sorted({base.name for base in bases}),
            supports=_bases(bases),
        ),
    }


def found_table(listings: Iterable[Listing]) -> str:
    rows = (
        (x.name, "Y" if x.type == "bundle" else "-", x.default.version, x.publisher, x.summary)
        for x in listings
    )
    return table(("Name", "Bundle", "Version", "Publisher", "Summary"), rows)


def info_document(listing: Listing, builds: Sequence[Build], *, for_json: bool) -> Json:
    channels: dict[str, dict[str, list[Json]]] = {}
    for build in _in_order(builds):
        risks = channels.setdefault(build.channel.track, {})
        risks.setdefault(build.channel.risk, []).append(_build(build))
    if listing.type == "bundle":
        contents = _present(charms=[{"name": name} for name in listing.charms])
    else:
        contents = _charm(listing.meta, for_json=for_json) if listing.meta else {}
    return {
        **_identity(listing),
        "description": listing.description,
        **_present(supports=_bases(listing.default.bases), tags=list(listing.tags)),
        listing.type: contents,
        "channels": channels,
        **_present(tracks=list(dict.fromkeys(each.channel.track for each in listing.builds))),
    }


def info_text(listing: Listing, builds: Sequence[Build], *, with_config: bool) -> str:
    meta = listing.meta
    options = _options(meta, for_json=False) if meta and with_config else {}
    about = {
        "name": listing.name,
        "publisher": listing.publisher,
        "summary": listing.summary,
        "description": listing.description,
        "store-url": listing.store_url,
        f"{listing.type}-id": listing.id,
        "supports": ", ".join(map(str, listing.default.bases)),
        "tags": ", ".join(listing.tags),
        "charms": ", ".join(listing.charms),
        "subordinate": meta and meta.subordinate,
        "relations": meta and _relations(meta),
        "config": options and {"settings": options},
    }
    headers = ("Channel", "Version", "Released", "Revision", "Size", "Architectures", "Bases")
    channels = textwrap.indent(table(headers, map(_row, _in_order(builds))), "  ")
    return f"{to_yaml(_present(**about))}channels: |\n{channels}"


def _identity(listing: Listing) -> Json:
    keys = ("type", "id", "name", "publisher", "summary")
    return {key: getattr(listing, key) for key in keys} | {"store-url": listing.store_url}


def _in_order(builds: Sequence[Build]) -> list[Build]:
    """By track, then by risk, then newest first. The store repeats a revision for each base."""
    tracks = [each.channel.track for each in builds]
    distinct = {(each.channel, each.revision): each for each in builds}.values()
    return sorted(
        sorted(distinct, key=lambda each: (each.released, each.revision), reverse=True),
        key=lambda each: (tracks.index(each.channel.track), RISKS.index(each.channel.risk)),
    )


def _build(build: Build) -> Json:
    return {
        "track": build.channel.track,
        "risk": build.channel.risk,
        "version": build.version,
        "revision": build.revision,
        "released-at": build.released,
        "size": build.size,
        "architectures": sorted(build.architectures or ARCHITECTURES),
        "bases": _bases(build.bases),
    }


def _row(build: Build) -> tuple[object, ...]:
    return (
        build.channel,
        build.version,
        build.released[:10],
        build.revision,
        f"{build.size // 10**6}MB" if build.size >= 10**6 else f"{build.size / 1000:.1f}kB",
        ", ".join(build.architectures) or "all",
        ", ".join(map(str, build.bases)) or "any",
    )


def _charm(meta: CharmMeta, *, for_json: bool) -> Json:
    options = _options(meta, for_json=for_json)
    return _present(
        config=options and {"Options" if for_json else "options": options},
        relations=_relations(meta),
        subordinate=meta.subordinate,
    )


def _relations(meta: CharmMeta) -> Json:
    relations = {
        key: {name: each.interface for name, each in meta.endpoints.items() if each.role == role}
        for key, role in (("provides", "provider"), ("requires", "requirer"))
    }
    return _present(**relations)


def _options(meta: CharmMeta, *, for_json: bool) -> Json:
    return {name: _option(each, for_json=for_json) for name, each in meta.options.items()}


def _option(option: Option, *, for_json: bool) -> Json:
    """Juju's JSON has capitals here, and its YAML has not."""
    parts = {"type": option.type, "description": option.description, "default": option.default}
    if for_json:
        return {key.title(): value for key, value in parts.items()}
    return {key: value for key, value in parts.items() if value is not None}


def _bases(bases: Iterable[Base]) -> list[Json]:
    return [{"name": base.name, "channel": base.channel} for base in bases]


def _present(**values: object) -> Json:
    return {key: value for key, value in values.items() if value}
