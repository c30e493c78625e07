"""Fetching a person's public SSH keys from GitHub or Launchpad."""

import os
import re
from dataclasses import replace
from http import HTTPStatus

from grigri import downloads
from grigri.domain.errors import Invalid, NotFound, failing_to, quoted
from grigri.domain.ssh_keys import PublicKey, parse_keys

# The variable that names another server, the usual server, and where a person's keys are.
_SERVERS = {
    "gh": ("GRIGRI_GITHUB_URL", "https://github.com", "/{}.keys"),
    "lp": ("GRIGRI_LAUNCHPAD_URL", "https://launchpad.net", "/~{}/+sshkeys"),
}
_MAX_BYTES = 1024 * 1024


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
    status, body = downloads.request("GET", url, most_bytes=_MAX_BYTES)
    if status == HTTPStatus.NOT_FOUND:
        raise NotFound(f"{url} knows nobody of that name")
    if status != HTTPStatus.OK:
        raise downloads.refusal(url, status)
    return body.decode("utf-8-sig", errors="replace")
