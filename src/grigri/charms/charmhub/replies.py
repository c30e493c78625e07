"""Charmhub's JSON, read into listings."""

import re
from typing import Any

from grigri.charms.charmhub.listings import Download, Listing, Release, StoreResource
from grigri.domain.bases import Base
from grigri.domain.charm_urls import Channel, parse_channel

Json = dict[str, Any]


def read_listing(reply: Json) -> Listing:
    about = reply.get("result") or {}
    default = (reply.get("default-release") or {}).get("channel") or {}
    return Listing(
        name=str(reply["name"]),
        type=str(reply["type"]),
        id=str(reply["id"]),
        summary=about.get("summary") or "",
        description=about.get("description") or "",
        publisher=(about.get("publisher") or {}).get("display-name") or "",
        default_track=default.get("track") or "latest",
        releases=tuple(
            read_release(each["revision"], _channel(each["channel"]))
            for each in reply.get("channel-map") or ()
        ),
    )


def read_release(revision: Json, channel: Channel) -> Release:
    bases = [base for base in revision.get("bases") or () if base]
    architectures = dict.fromkeys(base["architecture"] for base in bases)
    return Release(
        revision=int(revision["revision"]),
        channel=channel,
        download=_download(revision["download"]),
        bases=tuple(dict.fromkeys(Base(base["name"], base["channel"]) for base in bases)),
        architectures=() if "all" in architectures else tuple(architectures),
        resources={each["name"]: read_resource(each) for each in revision.get("resources") or ()},
    )


def read_resource(reply: Json) -> StoreResource:
    download = _download(reply["download"]) if reply["type"] == "file" else None
    return StoreResource(int(reply["revision"]), download)


def _channel(reply: Json) -> Channel:
    return parse_channel(f"{reply['track']}/{reply['risk']}")


def _download(reply: Json) -> Download:
    bits = 256 if reply.get("hash-sha-256") else 384
    digest = reply[f"hash-sha-{bits}"]
    if not re.fullmatch(r"[0-9a-f]{64,96}", digest):  # It becomes a file's name.
        raise ValueError("malformed hash")
    return Download(str(reply["url"]), int(reply["size"]), digest, f"sha{bits}")
