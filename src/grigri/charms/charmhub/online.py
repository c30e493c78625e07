"""Charmhub's v2 API. A download enters the cache, under its hash, only once it is checked."""

import contextlib
import hashlib
import json
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

from grigri import downloads
from grigri.charms.cache import cached
from grigri.charms.charmhub import replies
from grigri.charms.charmhub.listings import Download, Listing, Progress, Release, StoreResource
from grigri.charms.charmhub.replies import Json
from grigri.domain.bases import Base
from grigri.domain.charm_urls import Channel
from grigri.domain.errors import GrigriError, Invalid, NotFound, Unavailable, failing_to, quoted

_CURE = "check charmhub-url, which may also be a folder of .charm files"
_HEADERS = {"Accept": "application/json", "Content-Type": "application/json"}
_MAX_DOWNLOAD_BYTES = 1024**3
_MAX_REPLY_BYTES = 64 * 1024**2
_MOST_SUGGESTIONS = 8
_BAR_WIDTH = 20


class OnlineStore:
    def __init__(self, url: str, cache: Path, progress: Progress) -> None:
        self._url = url.rstrip("/")
        self._shown = quoted(self._url.rpartition("@")[2])  # without any password
        self._cache = cache / "store"
        self._progress = progress

    def find(self, query: str, filters: Mapping[str, str]) -> list[Listing]:
        params = {"q": query, "fields": ",".join(replies.FIND_FIELDS), **filters}
        with self._translating_errors():
            reply = self._ask("GET", "find", params=params)
            return [replies.read_listing(each) for each in reply.get("results") or ()]

    def info(self, name: str, channel: Channel | None = None) -> Listing:
        params = {"fields": ",".join(replies.INFO_FIELDS)}
        if channel:
            params["channel"] = str(channel)
        with self._translating_errors():
            try:
                listing = replies.read_listing(self._ask("GET", f"info/{name}", params=params))
            except NotFound as error:
                raise NotFound(
                    f"charm or bundle {quoted(name)} not found: {error.cause}",
                    cure="run 'grigri find' to search the store",
                ) from None
            if listing.type not in ("charm", "bundle"):
                raise ValueError("unknown type")
            return replace(listing, name=name)  # It goes into URLs and files' names.

    def release(
        self, listing: Listing, channel: Channel, revision: int | None, base: Base | None, arch: str
    ) -> Release:
        with self._translating_errors():
            if revision is None:
                return self._in_channel(listing, channel, base, arch)
            result = self._install(listing, {"revision": revision, "base": None})
            pinned = _release(listing, result, channel, f"revision {revision}")
            if listing.type == "bundle":
                return pinned
            return replace(pinned, resources=self._resources_for(listing, pinned, base, arch))

    def resource(self, listing: Listing, name: str, revision: int) -> StoreResource:
        with self._translating_errors():
            path = f"resources/{listing.name}/{quote(name, safe='')}/revisions"
            for each in self._ask("GET", path)["revisions"]:
                if each["revision"] == revision:
                    return replies.read_resource(each)
        raise NotFound(f"the store has no revision {revision} of the resource {quoted(name)}")

    def fetch(self, download: Download, label: str) -> Path:
        if download.size > _MAX_DOWNLOAD_BYTES:
            raise Invalid(f"{quoted(label)} is past the limit of {_MAX_DOWNLOAD_BYTES >> 20} MiB")
        path = self._cache / download.hash
        if path.exists() and not _matches(path, download):
            path.unlink()
        return cached(path, lambda draft: self._download(download, label, draft))

    def _in_channel(
        self, listing: Listing, channel: Channel, base: Base | None, arch: str
    ) -> Release:
        """Asked for no base, the store names those that would do."""
        name, version = (base.name, base.channel) if base else ("NA", "NA")
        platform = {"architecture": arch, "name": name, "channel": version}
        result = self._install(listing, {"channel": str(channel), "base": platform})
        defaults = _extra(result.get("error") or {}, "default-bases")
        usable = [each for each in defaults if each["architecture"] in (arch, "all")]
        if usable and not base:
            platform = usable[0] | {"architecture": arch}
            result = self._install(listing, {"channel": str(channel), "base": platform})
        return _release(listing, result, channel, f"release in {channel} for {base or arch}")

    def _resources_for(
        self, listing: Listing, pinned: Release, base: Base | None, arch: str
    ) -> dict[str, StoreResource]:
        """Resources are released into channels, so a revision by itself comes with none."""
        arch = arch if pinned.suits(None, arch) else pinned.architectures[0]
        offered = listing.bases_in(pinned.channel, arch)
        nearest = next((x for x in (base, *pinned.bases, *offered) if x in offered), None)
        try:
            return self._in_channel(listing, pinned.channel, nearest, arch).resources
        except NotFound:
            return {}

    def _install(self, listing: Listing, wanted: Json) -> Json:
        key = str(uuid.uuid4())
        action = {"action": "install", "instance-key": key, "name": listing.name, **wanted}
        body = {"context": [], "actions": [action], "fields": replies.RELEASE_FIELDS}
        results: list[Json] = self._ask("POST", "refresh", json=body)["results"]
        [result] = (each for each in results if each["instance-key"] == key)
        return result

    def _download(self, download: Download, label: str, draft: Path) -> None:
        def advanced(done: int, _whole: int) -> None:
            self._progress(f"Downloading {label} {_bar(done / download.size)}")

        with failing_to(f"download {quoted(label)}"):
            downloads.download(download.url, draft, most_bytes=download.size, advanced=advanced)
        if not _matches(draft, download):
            raise Invalid(
                f"the download of {quoted(label)} does not match its hash", cure="try again"
            )

    def _ask(self, method: str, path: str, **options: Any) -> Any:
        url = f"{self._url}/v2/charms/{path}"
        try:
            status, body = downloads.request(
                method, url, most_bytes=_MAX_REPLY_BYTES, headers=_HEADERS, **options
            )
        except downloads.Unreachable as error:
            cause = f"cannot reach the store {self._shown}: {error.reason}"
            raise Unavailable(cause, cure=f"check your network, or {_CURE}") from None
        if errors := (reply := json.loads(body)).get("error-list"):
            raise _refusal(errors[0])
        if status != HTTPStatus.OK:
            raise Unavailable(f"the store {self._shown} answered HTTP {status}", cure=_CURE)
        return reply

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            cause = f"{self._shown} does not answer as Charmhub does"
            raise Unavailable(cause, cure=_CURE) from None


def _release(listing: Listing, result: Json, channel: Channel, wanted: str) -> Release:
    if not (error := result.get("error")):
        return replies.read_release(result["charm"], channel)
    if not error["code"].endswith(("not-found", "charm-base", "charm-platform")):
        raise _refusal(error)
    others = dict.fromkeys(
        "{} on {name}@{channel}".format(each["channel"], **each["base"])
        for each in _extra(error, "releases")
    )
    known = ", ".join(list(others)[:_MOST_SUGGESTIONS])
    raise NotFound(
        f'"{listing.name}" has no {wanted}' + (f", but has {known}" if known else ""),
        cure=f"run 'grigri info {listing.name}' for its channels and bases",
    )


def _extra(error: Json, key: str) -> list[Json]:
    return (error.get("extra") or {}).get(key) or []


def _refusal(error: Json) -> GrigriError:
    kind = NotFound if error["code"].endswith("not-found") else Unavailable
    return kind(f"the store says {_error_message(error)}")


def _error_message(error: Json) -> str:
    return quoted(error.get("message") or error["code"], 300)


def _matches(path: Path, download: Download) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, download.algorithm).hexdigest() == download.hash


def _bar(done: float) -> str:
    return f"[{'#' * int(done * _BAR_WIDTH):{_BAR_WIDTH}}] {done:.0%}"
