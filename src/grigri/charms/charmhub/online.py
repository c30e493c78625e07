"""Charmhub's v2 API. A download enters the cache, under its hash, only once it is checked."""

import contextlib
import hashlib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from grigri.charms.cache import cached
from grigri.charms.charmhub.listings import Download, Listing, Progress, Release, StoreResource
from grigri.charms.charmhub.replies import Json, read_listing, read_release, read_resource
from grigri.domain.bases import Base
from grigri.domain.charm_urls import Channel
from grigri.domain.errors import Invalid, NotFound, Unavailable, quoted

_TIMEOUT = httpx.Timeout(30, connect=5)
_FIND_FIELDS = "result.publisher.display-name,result.summary"
_INFO_FIELDS = (
    f"{_FIND_FIELDS},result.description,default-release.channel,channel-map.channel,"
    "channel-map.revision.revision,channel-map.revision.bases,channel-map.revision.download"
)
_RELEASE_FIELDS = ("bases", "download", "id", "name", "resources", "revision", "type")
_BAR_WIDTH = 20


class OnlineStore:
    def __init__(self, url: str, cache: Path, progress: Progress) -> None:
        self._url = url.rstrip("/")
        self._cache = cache / "store"
        self._progress = progress

    def find(self, query: str) -> list[Listing]:
        with self._talking():
            reply = self._ask("GET", "find", params={"q": query, "fields": _FIND_FIELDS})
            return [read_listing(each) for each in reply.get("results") or ()]

    def info(self, name: str) -> Listing:
        with self._talking():
            return read_listing(self._ask("GET", f"info/{name}", params={"fields": _INFO_FIELDS}))

    def release(
        self, listing: Listing, channel: Channel, revision: int | None, base: Base | None, arch: str
    ) -> Release:
        action: Json = {"action": "install", "instance-key": str(uuid.uuid4())}
        if revision is None:
            name, version = (base.name, base.channel) if base else ("NA", "NA")
            platform = {"architecture": arch, "name": name, "channel": version}
            action |= {"name": listing.name, "channel": str(channel), "base": platform}
        else:
            action |= {"name": listing.name, "revision": revision, "base": None}
        body = {"context": [], "actions": [action], "fields": _RELEASE_FIELDS}
        with self._talking():
            [result] = self._ask("POST", "refresh", json=body)["results"]
            if error := result.get("error"):
                raise NotFound(
                    f'the store has no such release of "{listing.name}": {_said(error)}',
                    cure=f"run 'grigri info {listing.name}' for its channels and bases",
                )
            return read_release(result["charm"], channel)

    def resource(self, listing: Listing, name: str, revision: int) -> StoreResource:
        with self._talking():
            path = f"resources/{listing.name}/{quote(name, safe='')}/revisions"
            for each in self._ask("GET", path)["revisions"]:
                if each["revision"] == revision:
                    return read_resource(each)
        raise NotFound(f"the store has no revision {revision} of the resource {quoted(name)}")

    def fetch(self, download: Download, label: str) -> Path:
        path = self._cache / download.hash
        if path.exists() and not _matches(path, download):
            path.unlink()
        return cached(path, lambda draft: self._download(download, label, draft))

    def _download(self, download: Download, label: str, draft: Path) -> None:
        request = httpx.stream("GET", download.url, timeout=_TIMEOUT, follow_redirects=True)
        with self._talking(), request as response, draft.open("wb") as file:
            for chunk in response.raise_for_status().iter_bytes():
                file.write(chunk)
                if file.tell() > download.size:
                    break
                self._progress(f"Downloading {label} {_bar(file.tell() / download.size)}")
        if not _matches(draft, download):
            raise Invalid(f"the download of {label} does not match its hash", cure="try again")

    def _ask(self, method: str, path: str, **options: Any) -> Any:
        url = f"{self._url}/v2/charms/{path}"
        response = httpx.request(method, url, timeout=_TIMEOUT, follow_redirects=True, **options)
        if response.is_server_error:
            response.raise_for_status()
        if errors := (reply := response.json()).get("error-list"):
            kind = NotFound if response.status_code == httpx.codes.NOT_FOUND else Invalid
            raise kind(f"the store says {_said(errors[0])}", cure="run 'grigri find' to search it")
        response.raise_for_status()
        return reply

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        store = quoted(self._url.rpartition("@")[2])  # without any password
        cure = "check charmhub-url, which may also be a folder of .charm files"
        try:
            yield
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            raise Unavailable(f"the store {store} answered HTTP {status}", cure=cure) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unavailable(f"cannot reach the store {store}: {error}", cure=cure) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Unavailable(f"{store} does not answer as Charmhub does", cure=cure) from None


def _said(error: Json) -> str:
    return quoted(error.get("message") or error["code"], 300)


def _matches(path: Path, download: Download) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, download.algorithm).hexdigest() == download.hash


def _bar(done: float) -> str:
    return f"[{'#' * int(done * _BAR_WIDTH):{_BAR_WIDTH}}] {done:.0%}"
