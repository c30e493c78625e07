"""Fetching a person's public SSH keys from GitHub or Launchpad."""

import http.client
import os
import re
import urllib.error
import urllib.request
from dataclasses import replace

from grigri.domain.errors import Invalid, NotFound, Unavailable, failing_to, quoted
from grigri.domain.ssh_keys import PublicKey, parse_keys

# The variable that names another server, the usual server, and where a person's keys are.
_SERVERS = {
    "gh": ("GRIGRI_GITHUB_URL", "https://github.com", "/{}.keys"),
    "lp": ("GRIGRI_LAUNCHPAD_URL", "https://launchpad.net", "/~{}/+sshkeys"),
}
_MAX_BYTES = 1024 * 1024
_SECONDS = 30


def fetch_keys(identity: str) -> list[PublicKey]:
    """`identity` is gh:NAME or lp:NAME; a bare name is Launchpad's. It becomes each comment."""
    with failing_to(f"import the keys of {quoted(identity)}"):
        match = re.fullmatch(r"(?:(gh|lp):)?([A-Za-z0-9][A-Za-z0-9._+-]{0,99})", identity)
        if not match:
            raise Invalid("that is no identity", cure="write it like gh:NAME or lp:NAME")
        service, name = match[1] or "lp", match[2]
        variable, server, path = _SERVERS[service]
        url = (os.environ.get(variable) or server).rstrip("/") + path.format(name)
        if not (keys := parse_keys(_download(url))):
            raise NotFound(f"{url} lists no keys")
    return [replace(key, comment=f"{service}:{name}") for key in keys]


def _download(url: str) -> str:
    try:
        with urllib.request.urlopen(url, timeout=_SECONDS) as reply:
            body: bytes = reply.read(_MAX_BYTES + 1)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == http.HTTPStatus.NOT_FOUND:
            raise NotFound(f"{url} knows nobody of that name") from None
        raise Unavailable(f"{url} answered with status {error.code}") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unavailable(f"cannot reach {url}: {getattr(error, 'reason', error)}") from None
    if len(body) > _MAX_BYTES:
        raise Invalid(f"the answer of {url} is past the limit of {_MAX_BYTES >> 20} MiB")
    return body.decode(errors="replace")
