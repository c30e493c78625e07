"""Reading from an image server, through the model's proxy. Messages name only the server's host."""

import http.client
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from grigri.domain.errors import Invalid, NotFound, Unavailable
from grigri.domain.proxies import lxd_proxies

_MOST_DOCUMENT_BYTES = 128 << 20
_TIMEOUT = 60  # seconds of silence
_CHUNK = 1 << 20


class Server:
    def __init__(self, url: str, config: Mapping[str, Any]) -> None:
        self.url = url.rstrip("/")
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.port != 0 and not parts.username
        except ValueError:
            valid = False
        if not valid or not parts.hostname:
            raise Invalid("the image server's address is not an http or https URL without a login")
        self.host = parts.hostname
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler(_proxies(config, self.host))
        )

    def document(self, path: str) -> bytes:
        return b"".join(self.chunks(path, _MOST_DOCUMENT_BYTES))

    def chunks(self, path: str, limit: int) -> Iterator[bytes]:
        size = 0
        try:
            with self._opener.open(f"{self.url}/{path}", timeout=_TIMEOUT) as reply:
                while chunk := reply.read(_CHUNK):
                    if (size := size + len(chunk)) > limit:
                        raise Invalid(f"{path} is larger than {limit >> 20} MiB")
                    yield chunk
                if reply.length:
                    raise Unavailable(f"{path} was cut short")
        except urllib.error.HTTPError as error:
            error.close()
            kind = Unavailable if error.code >= 500 or error.code == 429 else NotFound
            raise kind(f"the server answered {error.code} for {path}") from None
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(str(getattr(error, "reason", error))) from None


def _proxies(config: Mapping[str, Any], host: str) -> dict[str, str]:
    settings = lxd_proxies(config)
    exempt = settings.get("core.proxy_ignore_hosts", "").replace(",", " ").split()
    if any(name == "*" or f".{host}".endswith(f".{name.lstrip('.')}") for name in exempt):
        return {}
    return {each: url for each in ("http", "https") if (url := settings.get(f"core.proxy_{each}"))}
