"""Charmhub's JSON, read into listings. The fields asked for are among those that Juju asks for."""

import re
from dataclasses import replace
from typing import Any

from grigri.charms.charmhub.listings import Build, Download, Listing, Release, StoreResource
from grigri.charms.fields import Fields
from grigri.charms.metadata import Description, parse_charm
from grigri.domain.bases import Base
from grigri.domain.charm import CharmMeta, ResourceNeed
from grigri.domain.charm_urls import Channel, parse_channel
from grigri.domain.errors import GrigriError

Json = dict[str, Any]


def _under(parent: str, names: str) -> tuple[str, ...]:
    return tuple(f"{parent}.{name}" for name in names.split())


_BUILD = "version bases.architecture bases.name bases.channel"
FIND_FIELDS = (
    *_under("result", "publisher.display-name summary store-url"),
    *_under("default-release.revision", _BUILD),
)
INFO_FIELDS = (
    *FIND_FIELDS,
    *_under("result", "description categories.name contains-charms.name"),
    *_under("default-release", "channel.track revision.metadata-yaml revision.config-yaml"),
    *_under("channel-map.channel", "track risk released-at"),
    *_under("channel-map.revision", f"revision download.size {_BUILD}"),
)
RELEASE_FIELDS = ("bases", "download", "id", "name", "resources", "revision", "type", "version")


def read_listing(reply: Json) -> Listing:
    about = reply.get("result") or {}
    default = reply.get("default-release") or {}
    revision = default.get("revision") or {}
    return Listing(
        name=str(reply["name"]),
        type=str(reply["type"]),
        id=str(reply["id"]),
        summary=str(about.get("summary") or ""),
        description=str(about.get("description") or ""),
        publisher=str((about.get("publisher") or {}).get("display-name") or ""),
        store_url=str(about.get("store-url") or ""),
        tags=_names(about.get("categories")),
        charms=_names(about.get("contains-charms")),
        meta=_meta(revision),
        default_track=(default.get("channel") or {}).get("track") or "latest",
        default=_build(revision, Channel()),
        builds=tuple(map(_mapped, reply.get("channel-map") or ())),
    )


def read_release(charm: Json, channel: Channel) -> Release:
    build = replace(_build(charm, channel), revision=int(charm["revision"]))
    return Release(
        **vars(build),
        download=_download(charm["download"], bits=256),
        resources={each["name"]: read_resource(each) for each in charm.get("resources") or ()},
    )


def read_resource(reply: Json) -> StoreResource:
    revision, description = int(reply["revision"]), str(reply.get("description") or "")
    if reply["type"] != "file":
        return StoreResource(revision, ResourceNeed("oci-image", "", description), None)
    need = ResourceNeed("file", str(reply.get("filename") or ""), description)
    return StoreResource(revision, need, _download(reply["download"], bits=384))


def _names(entries: list[Json] | None) -> tuple[str, ...]:
    return tuple(str(each["name"]) for each in entries or ())


def _mapped(entry: Json) -> Build:
    channel = entry["channel"]
    name = parse_channel(f"{channel.get('track') or 'latest'}/{channel['risk']}")
    return replace(_build(entry["revision"], name), released=str(channel.get("released-at") or ""))


def _build(revision: Json, channel: Channel) -> Build:
    platforms = [each for each in revision.get("bases") or () if each]
    architectures = dict.fromkeys(str(each["architecture"]) for each in platforms)
    bases = dict.fromkeys(Base(str(each["name"]), str(each["channel"])) for each in platforms)
    return Build(
        revision=int(revision.get("revision") or 0),
        channel=channel,
        size=int((revision.get("download") or {}).get("size") or 0),
        bases=tuple(base for base in bases if base.name != "all"),
        architectures=() if "all" in architectures else tuple(architectures),
        version=str(revision.get("version") or ""),
    )


def _meta(revision: Json) -> CharmMeta | None:
    """Only what `info` shows is read, so a charm that cannot run here is described too."""
    texts = {f"{name}.yaml": revision.get(f"{name}-yaml") for name in ("metadata", "config")}
    try:
        files = Description.load(lambda name: (texts.get(name) or "").encode(errors="replace"))
        keys = ("name", "subordinate", "provides", "requires")
        shown = {key: files.metadata.raw.get(key) for key in keys}
        return parse_charm(replace(files, metadata=Fields(shown, "metadata.yaml")))
    except GrigriError:
        return None


def _download(reply: Json, *, bits: int) -> Download:
    """The store hashes a charm with SHA-256 and a resource with SHA-384."""
    digest = reply[f"hash-sha-{bits}"]
    if not re.fullmatch(f"[0-9a-f]{{{bits // 4}}}", digest):  # It becomes a file's name.
        raise ValueError("malformed hash")
    return Download(str(reply["url"]), int(reply["size"]), digest, f"sha{bits}")
