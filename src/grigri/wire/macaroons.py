"""Macaroons, in which Juju's client keeps a login that has no password.

Here one only carries a session's token. The token is the proof, so nothing is signed, and the login
ends when the session does.
"""

import base64
import re
from contextlib import suppress

from grigri.domain.documents import Json
from grigri.domain.times import timestamp
from grigri.wire.connection import SESSION_PREFIX

_CAVEAT = "has-session"
# The client names a cookie after its signature, so with a fixed one a new login replaces the last.
_SIGNATURE = base64.b64encode(bytes(32)).decode()


def challenge(location: str) -> Json:
    """One whose caveat the client must have discharged at that URL."""
    return _macaroon("login", {"i": _CAVEAT, "l": location, "v": "-"})


def discharge(session: str, expires: float) -> Json:
    return _macaroon(
        _CAVEAT, {"i": f"session {session}"}, {"i": f"time-before {timestamp(expires)}"}
    )


def session_in(macaroons: str) -> str:
    """The first session in their JSON, or nothing."""
    found = re.search(f'"session ({SESSION_PREFIX}[0-9a-f]+)"', macaroons)
    return found[1] if found else ""


def session_in_cookies(values: list[str]) -> str:
    for value in values:
        with suppress(ValueError):
            if session := session_in(base64.b64decode(value).decode()):
                return session
    return ""


def _macaroon(identifier: str, *caveats: Json) -> Json:
    return {"i": identifier, "c": list(caveats), "s64": _SIGNATURE}
