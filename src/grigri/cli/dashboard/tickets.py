"""Links that log a browser in to the relay. Each works once, and soon; nothing here is stored."""

import time
from base64 import b64encode
from collections.abc import Callable

from grigri.domain.passwords import hash_token
from grigri.wire.users import BROWSER_SESSION_PREFIX, new_token

TICKET_SECONDS = 300


def basic(user: str, secret: str) -> str:
    return "Basic " + b64encode(f"{user}:{secret}".encode()).decode()


class Tickets:
    """Safe from any thread. Secrets are looked up by their hashes, so timing tells nothing."""

    def __init__(self, user: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._user = user
        self._clock = clock
        self._expiries: dict[str, float] = {}
        self._admitted: set[str] = set()

    def issue(self) -> str:
        ticket = new_token()
        self._expiries[hash_token(ticket)] = self._clock() + TICKET_SECONDS
        return ticket

    def redeem(self, ticket: str) -> dict[str, str] | None:
        """A login that only this relay honours."""
        if self._expiries.pop(hash_token(ticket), -1) < self._clock():
            return None
        # So a tab that outlives the relay has a session that ended, and not a wrong password.
        session = new_token(BROWSER_SESSION_PREFIX)
        self._admitted.add(hash_token(basic(self._user, session)))
        return {"user": self._user, "session": session}

    def admits(self, authorization: str) -> bool:
        return hash_token(authorization) in self._admitted

    def dismiss(self, authorization: str) -> None:
        self._admitted.discard(hash_token(authorization))
