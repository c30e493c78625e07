"""Whether this node can commit to its database.

Anyone may ask, so all callers share one check at a time, and its verdict stands for a second.
"""

import asyncio
import logging
import time
from uuid import uuid4

from grigri.domain.errors import GrigriError
from grigri.store.database import Database
from grigri.store.records.running import HealthCheck
from grigri.store.space import require_room
from grigri.store.transaction import Transaction

_VERDICT_SECONDS = 1.0
_PATIENCE_SECONDS = 5.0

_log = logging.getLogger(__name__)


class Health:
    """Used from the event loop alone."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._check: asyncio.Task[bool] | None = None
        self._checked = 0.0

    async def is_good(self) -> bool:
        stale = time.monotonic() - self._checked > _VERDICT_SECONDS
        if self._check is None or (self._check.done() and stale):
            self._check = asyncio.create_task(asyncio.to_thread(self._can_commit))
        try:
            return await asyncio.wait_for(asyncio.shield(self._check), _PATIENCE_SECONDS)
        except TimeoutError:
            return False

    def _can_commit(self) -> bool:
        try:
            require_room(self._database, 0)
            with self._database.write() as session:
                store = Transaction(session)
                store.delete(store.insert(HealthCheck(str(uuid4()))))
        except GrigriError as error:
            _log.error("this node is not healthy: %s", error)
            return False
        finally:
            self._checked = time.monotonic()
        return True
