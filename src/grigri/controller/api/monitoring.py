"""The health check and the metrics route.

A node is healthy if it can commit to its database. Anyone may ask, so all callers share one check
at a time, and its result is cached for a second.
"""

import asyncio
import logging
import time
from functools import cache
from uuid import uuid4

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from grigri.controller.api.bodies import json_response
from grigri.controller.api.scraping import scrape
from grigri.controller.auth.authentication import Caller, UserCaller
from grigri.controller.engine import Engine
from grigri.domain.errors import GrigriError
from grigri.store.database import Database
from grigri.store.disk_space import require_room
from grigri.store.records.running import HealthCheck
from grigri.store.transaction import Transaction

_log = logging.getLogger(__name__)
_CACHE_SECONDS = 1.0
_TIMEOUT_SECONDS = 5.0


async def get_health(engine: Engine, _http: HttpRequest, _caller: Caller) -> Response:
    good = await _health_of(engine.database).is_good()
    return json_response({"healthy": good}, 200 if good else 503)


async def get_metrics(engine: Engine, _http: HttpRequest, caller: Caller) -> Response:
    assert isinstance(caller, UserCaller)
    return Response(await asyncio.to_thread(scrape, engine, caller), media_type=CONTENT_TYPE_LATEST)


class Health:
    """Used from the event loop alone."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._check: asyncio.Task[bool] | None = None
        self._checked = 0.0

    async def is_good(self) -> bool:
        stale = time.monotonic() - self._checked > _CACHE_SECONDS
        if self._check is None or (self._check.done() and stale):
            self._check = asyncio.create_task(asyncio.to_thread(self._can_commit))
        try:
            return await asyncio.wait_for(asyncio.shield(self._check), _TIMEOUT_SECONDS)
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


_health_of = cache(Health)
