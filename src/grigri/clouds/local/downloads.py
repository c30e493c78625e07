"""Fetching a tarball, and the hash that is published beside it. No message shows a credential."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

import httpx

from grigri.domain.errors import GrigriError, Invalid, NotFound, Unavailable, quoted

MOST_BYTES = 4 * 2**30
_MOST_SUMS_BYTES = 2**20
_PATIENCE = 30  # seconds of silence


class Download:
    def __init__(self, address: str) -> None:
        try:
            self._url = httpx.URL(address)
        except (httpx.InvalidURL, ValueError):
            raise Invalid("the address is not a valid URL") from None
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise Invalid(f"cannot fetch {self}", cure="give a file, or an http or https URL")

    def __str__(self) -> str:
        return _shown(self._url)

    def published_hash(self) -> str:
        sums, name = self._url.join("SHA256SUMS"), self._url.path.rpartition("/")[2]
        cure = "pass the tarball's hash with --sha256"
        try:
            with _get(sums) as response:
                body = b"".join(_chunks(response, _MOST_SUMS_BYTES))
        except GrigriError as error:
            error.cure = error.cure if isinstance(error, Unavailable) else cure
            raise
        for line in body.decode("utf-8-sig", errors="replace").splitlines():
            listed = re.fullmatch(r"([0-9a-fA-F]{64})\s+\*?(?:\./)?(.+)", line.strip())
            if listed and listed[2] == name:
                return listed[1].lower()
        raise NotFound(f"{_shown(sums)} does not list {quoted(name)}", cure=cure)

    def save(self, file: BinaryIO, advanced: Callable[[int, int], None]) -> None:
        """`advanced` is told the bytes so far, and the whole size or 0."""
        with _get(self._url) as response:
            for chunk in _chunks(response, MOST_BYTES):
                file.write(chunk)
                advanced(file.tell(), _length(response))


@contextlib.contextmanager
def _get(url: httpx.URL) -> Iterator[httpx.Response]:
    def keep_tls(request: httpx.Request) -> None:
        if url.scheme == "https" != request.url.scheme:
            raise Invalid(f"{_shown(url)} redirects to an address without TLS")

    try:
        with (
            httpx.Client(timeout=_PATIENCE, event_hooks={"request": [keep_tls]}) as client,
            client.stream(
                "GET", url, headers={"Accept-Encoding": "identity"}, follow_redirects=True
            ) as response,
        ):
            if (status := response.status_code) != httpx.codes.OK:
                raise NotFound(f"{_shown(url)} answered {status}", cure="check the address")
            yield response
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = f"cannot fetch {_shown(url)}: {error}"
        raise Unavailable(cause, cure="check the address, and try again") from None


def _chunks(response: httpx.Response, limit: int) -> Iterator[bytes]:
    for chunk in response.iter_raw():
        if max(_length(response), response.num_bytes_downloaded) > limit:
            raise Invalid(f"{_shown(response.url)} is larger than {limit >> 20} MiB")
        yield chunk


def _length(response: httpx.Response) -> int:
    return int(response.headers.get("Content-Length", 0))


def _shown(url: httpx.URL) -> str:
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))
