"""Password verification at a bounded cost, with a growing lockout after repeated failures.

One hash is worked out at a time, on a thread of its own, and few may wait for it. A match is
remembered together with the stored hash, so it is worth nothing once the password has changed.
"""

import asyncio
import hmac
import math
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from grigri.controller.bounded_cache import put_bounded
from grigri.domain.errors import Unauthenticated, Unavailable
from grigri.operations.access.password_hashes import password_matches
from grigri.retry import backoff

FREE_FAILURES = 5
MAX_WAITING = 32
_LONGEST_PAUSE = 60
_REMEMBERED = 10_000


class PasswordChecks:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._key = secrets.token_bytes(32)
        self._matches: dict[bytes, None] = {}
        self._failures: dict[bytes, tuple[int, float]] = {}  # by name: how many, and the last
        self._thread = ThreadPoolExecutor(1, "passwords")
        self._waiting = 0

    async def matches(self, name: str, password: str, stored: str) -> bool:
        """`stored` is empty for a name that is no user's, which is treated like any other."""
        who, attempt = self._digest(name), self._digest(f"{stored} {password}")
        self._require_not_locked_out(who)
        if attempt in self._matches:
            return True
        if self._waiting >= MAX_WAITING:
            raise Unavailable("the controller is busy with other logins", cure="try again")
        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, self._check, who, attempt, password, stored
            )
        finally:
            self._waiting -= 1

    def _check(self, who: bytes, attempt: bytes, password: str, stored: str) -> bool:
        self._require_not_locked_out(who)  # Guesses that were sent together count one by one.
        if attempt in self._matches or password_matches(password, stored):
            self._failures.pop(who, None)
            put_bounded(self._matches, attempt, None, _REMEMBERED)
            return True
        count, _ = self._failures.get(who, (0, 0))
        put_bounded(self._failures, who, (count + 1, self._clock()), _REMEMBERED)
        return False

    def _require_not_locked_out(self, who: bytes) -> None:
        count, last = self._failures.get(who, (0, 0))
        if count >= FREE_FAILURES:
            pause = backoff(count - FREE_FAILURES + 1, 1, _LONGEST_PAUSE)
            if (left := last + pause - self._clock()) > 0:
                raise Unauthenticated(
                    "too many logins with an invalid entity name or password",
                    cure=f"try again in {math.ceil(left)} s",
                )

    def _digest(self, text: str) -> bytes:
        return hmac.digest(self._key, text.encode(), "sha256")
