"""HTTP requests to stores and image servers, with bounded retries and resumed downloads.

Proxies come from the environment. No message shows a credential.
"""

import contextlib
import re
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import httpx
from socksio import SOCKSError

from grigri.domain.errors import Invalid, NotFound, Unavailable

T = TypeVar("T")

RETRY_DELAYS = (0.5, 1.5, 4.0)  # seconds, before each further attempt
_LONGEST_RETRY_AFTER = 60
_TIMEOUT = httpx.Timeout(30, connect=10)
_NETWORK_CURE = "check the address and your network, or set $https_proxy"
_BUSY = (429, 500, 502, 503, 504)
_BROKEN_OFF = (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError, httpx.ReadTimeout)


class Unreachable(Unavailable):
    """No connection was made, and no proxy is to blame."""

    def __init__(self, url: httpx.URL, reason: Exception) -> None:
        super().__init__(f"cannot reach {shown(url)}: {reason}", cure=_NETWORK_CURE)
        self.reason = reason


class _Transient(Unavailable):
    """A failure that another attempt may not meet."""

    retry_after = 0.0


def shown(url: httpx.URL | str) -> str:
    return str(_url(url).copy_with(userinfo=b"", query=None, fragment=None))


def sibling(url: str, name: str) -> str:
    """The address of another file in the same folder."""
    return str(_parsed(url).join(name))


def file_name(url: str) -> str:
    return _parsed(url).path.rpartition("/")[2]


def request(method: str, url: str, *, most_bytes: int, **options: Any) -> tuple[int, bytes]:
    """The status and body of the reply. The request must be safe to repeat.

    `options` are those of `httpx.request`.
    """

    def attempt() -> tuple[int, bytes]:
        with _response(method, url, **options) as response:
            return response.status_code, b"".join(_chunks(response, most_bytes))

    return _with_retries(attempt)


def download(
    url: str, file: Path, *, most_bytes: int, advanced: Callable[[int, int], None]
) -> None:
    """Complete `file`, which may hold the start already. The caller checks its hash.

    `advanced` is told the bytes so far, and the whole size or 0.
    """

    def size() -> int:
        return file.stat().st_size if file.exists() else 0

    def attempt() -> None:
        start = size()
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        with _response("GET", url, headers=headers) as response:
            if start and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # Nothing is missing.
            if response.status_code == httpx.codes.OK:
                start = 0
            elif response.status_code != httpx.codes.PARTIAL_CONTENT:
                raise refusal(url, response.status_code)
            whole = _length(response) and start + _length(response)
            with file.open("ab" if start else "wb") as sink:
                for chunk in _chunks(response, most_bytes, start):
                    sink.write(chunk)
                    advanced(sink.tell(), whole)

    _with_retries(attempt, size)


def refusal(url: str, status: int) -> NotFound:
    return NotFound(f"{shown(url)} answered HTTP {status}", cure="check the address")


def _with_retries(attempt: Callable[[], T], progress: Callable[[], int] = int) -> T:
    """Only failures that got no further than the attempts before count against the limit."""
    delays, furthest = iter(RETRY_DELAYS), progress()
    while True:
        try:
            return attempt()
        except _Transient as failure:
            if progress() > furthest:
                delays, furthest = iter(RETRY_DELAYS), progress()
            if failure.retry_after > _LONGEST_RETRY_AFTER:
                cure = f"it asks you to wait {failure.retry_after:.0f} s"
                raise Unavailable(failure.cause, cure=cure) from None
            if (delay := next(delays, None)) is None:
                cause = f"{failure.cause}, in {len(RETRY_DELAYS) + 1} attempts"
                raise Unavailable(cause, cure="try again later") from None
            time.sleep(max(delay, failure.retry_after))


@contextlib.contextmanager
def _response(method: str, address: str, **options: Any) -> Iterator[httpx.Response]:
    url = _parsed(address)

    def keep_tls(request: httpx.Request) -> None:
        if url.scheme == "https" != request.url.scheme:
            raise Invalid(f"{shown(url)} redirects to an address without TLS")

    try:
        with _client(keep_tls) as client, client.stream(method, url, **options) as response:
            if response.status_code in _BUSY:
                raise _busy(url, response)
            yield response
    except _BROKEN_OFF as error:
        raise _Transient(f"{shown(url)} broke off its reply ({error})") from None
    except (httpx.HTTPError, httpx.InvalidURL, SOCKSError, UnicodeError) as error:
        raise _unreachable(url, error) from None


def _url(address: httpx.URL | str) -> httpx.URL:
    try:
        urllib.parse.urlsplit(str(address))  # httpx would take a stray bracket for part of a name
        return httpx.URL(address)
    except (httpx.InvalidURL, ValueError):
        raise Invalid("the address is not a valid URL") from None


def _parsed(address: str) -> httpx.URL:
    url = _url(address)
    if url.scheme not in ("http", "https") or not url.host:
        raise Invalid(f"cannot fetch {shown(url)}", cure="give an http or https URL")
    return url


def _client(check: Callable[[httpx.Request], None]) -> httpx.Client:
    try:
        hooks = {"request": [check]}
        return httpx.Client(timeout=_TIMEOUT, follow_redirects=True, event_hooks=hooks)
    except (httpx.InvalidURL, ValueError):
        raise Invalid(
            "http_proxy, https_proxy, all_proxy or no_proxy holds an address that cannot be used",
            cure="write a proxy as http://HOST:PORT or socks5://HOST:PORT",
        ) from None


def _busy(url: httpx.URL, response: httpx.Response) -> _Transient:
    failure = _Transient(f"{shown(url)} answered HTTP {response.status_code}")
    if re.fullmatch("[0-9]{1,9}", wait := response.headers.get("Retry-After", "")):
        failure.retry_after = int(wait)
    return failure


def _unreachable(url: httpx.URL, error: Exception) -> Unavailable:
    proxies = urllib.request.getproxies()
    scheme = next((each for each in (url.scheme, "all") if each in proxies), None)
    if scheme and not urllib.request.proxy_bypass(url.host):
        proxy = proxies[scheme].rpartition("@")[2]
        cause = f"cannot reach {shown(url)} through the proxy {proxy}: {error}"
        return Unavailable(cause, cure=f"check ${scheme}_proxy")
    return Unreachable(url, error)


def _chunks(response: httpx.Response, most_bytes: int, start: int = 0) -> Iterator[bytes]:
    received = 0
    for chunk in response.iter_bytes():
        received += len(chunk)
        if start + max(received, _length(response)) > most_bytes:
            raise Invalid(f"{shown(response.url)} is larger than {most_bytes:,} bytes")
        yield chunk


def _length(response: httpx.Response) -> int:
    return int(response.headers.get("Content-Length", 0))
