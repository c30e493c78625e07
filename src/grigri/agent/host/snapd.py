"""Points snapd at a proxy or a store through its REST socket, and can undo that.

A proxy's URL may hold a password, so it reaches no command line and no error's text.
"""

import base64
import json
import re
import socket
import time
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from grigri.domain.errors import GrigriError
from grigri.domain.proxies import snap_options
from grigri.durable import write_durably

_BUSY = 409  # another change is under way, as one is for a while after the first boot
_TIMEOUT = 120
_PAUSE = 0.2
_MAX_REPLY_BYTES = 1 << 20


def configure_snapd(address: Path, record: Path, wanted: dict[str, str]) -> None:
    """`record` keeps what was last applied, so that settings which are not ours stay."""
    applied = json.loads(record.read_bytes()) if record.exists() else {}
    if wanted == applied:
        return
    options = dict.fromkeys(snap_options(applied)) | snap_options(wanted)  # null unsets one
    assertions = wanted.get("store-assertions", "")
    if url := wanted.get("store-proxy-url"):
        assertions, options["proxy.store"] = _store_at(url)
    snapd = _Snapd(address, wanted)
    if assertions:
        snapd.ask("POST", "/v2/assertions", assertions)
    if options:
        snapd.finish(snapd.ask("PUT", "/v2/snaps/system/conf", json.dumps(options))["change"])
    write_durably(record, json.dumps(wanted).encode())


def _store_at(url: str) -> tuple[str, str]:
    """A store proxy's assertions, and its id."""
    from urllib.request import Request, urlopen

    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise GrigriError("snap-store-proxy-url is not an http or https URL")
    login, _, host = parts.netloc.rpartition("@")
    if "@" in parts.path + parts.query + parts.fragment:
        raise GrigriError("snap-store-proxy-url is not valid", cure="percent-encode its password")
    request = Request(f"{parts.scheme}://{host}{parts.path.rstrip('/')}/v2/auth/store/assertions")
    if login:
        basic = base64.b64encode(unquote(login).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {basic}")
    with urlopen(request, timeout=_TIMEOUT) as reply:
        assertions = reply.read(_MAX_REPLY_BYTES).decode()
    if found := re.search(r"^store: (\S+)", assertions, re.MULTILINE):
        return assertions, found[1]
    raise GrigriError("the assertions at snap-store-proxy-url name no store")


class _Snapd:
    """One conversation, with one deadline."""

    def __init__(self, address: Path, settings: dict[str, str]) -> None:
        self._address = address
        self._logins = [url.rpartition("@")[0].split("://", 1)[-1] for url in settings.values()]
        self._deadline = time.monotonic() + _TIMEOUT

    def ask(self, method: str, path: str, body: str = "") -> Any:
        while (reply := self._exchange(method, path, body))["status-code"] == _BUSY:
            self._pause()
        if reply["type"] == "error":
            raise self._refusal(reply["result"]["message"])
        return reply

    def finish(self, change: str) -> None:
        while not (state := self.ask("GET", f"/v2/changes/{change}")["result"])["ready"]:
            self._pause()
        if state["status"] != "Done":
            raise self._refusal(state.get("err") or state["status"])

    def _exchange(self, method: str, path: str, body: str) -> Any:
        from http.client import HTTPConnection

        with closing(HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(_TIMEOUT)
            try:
                connection.sock.connect(str(self._address))
            except OSError as error:
                raise GrigriError(f"{self._address}: {error.strerror}") from None
            connection.request(method, path, body.encode() or None)
            return json.loads(connection.getresponse().read(_MAX_REPLY_BYTES))

    def _pause(self) -> None:
        if time.monotonic() > self._deadline:
            raise GrigriError(f"it is still busy after {_TIMEOUT} seconds")
        time.sleep(_PAUSE)

    def _refusal(self, message: str) -> GrigriError:
        for login in filter(None, self._logins):
            message = message.replace(login, "***")
        return GrigriError(" ".join(message.split()))
