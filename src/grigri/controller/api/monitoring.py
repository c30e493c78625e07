"""The health check and the metrics route.

A node is healthy if it can commit to its database. Anyone may ask, so all callers share one check
at a time, and its result is cached for a second. Metrics from the store are read only when they are
scraped.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from uuid import uuid4

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from grigri.controller.api.bodies import json_response
from grigri.controller.auth.authentication import Caller
from grigri.controller.engine import Engine
from grigri.controller.metrics import REGISTRY
from grigri.domain.errors import GrigriError, Unavailable
from grigri.operations.derived_status import agent_status, workload_status
from grigri.operations.scope import ControllerScope
from grigri.store.database import Database
from grigri.store.disk_space import database_bytes, free_bytes, require_room
from grigri.store.records.applications import Unit
from grigri.store.records.jobs import Job
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model
from grigri.store.records.nodes import Node, Presence
from grigri.store.records.running import HealthCheck
from grigri.store.tables import columns
from grigri.store.transaction import Transaction

_log = logging.getLogger(__name__)
_CACHE_SECONDS = 1.0
_TIMEOUT_SECONDS = 5.0


async def get_health(engine: Engine, _http: HttpRequest, _caller: Caller) -> Response:
    good = await _health_of(engine.database).is_good()
    return json_response({"healthy": good}, 200 if good else 503)


async def get_metrics(engine: Engine, _http: HttpRequest, _caller: Caller) -> Response:
    return Response(await asyncio.to_thread(scrape, engine), media_type=CONTENT_TYPE_LATEST)


def scrape(engine: Engine) -> bytes:
    return generate_latest(_StoreCollector(engine))


class _StoreCollector(Collector):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def collect(self) -> Iterable[Metric]:
        try:
            stored = list(self._stored())
        except Unavailable as error:
            _log.error("cannot read the store's metrics: %s", error)
            stored = []
        readable = _gauge("database_up", "Whether the database could be read", bool(stored))
        return [*REGISTRY.collect(), readable, *stored]

    def _stored(self) -> Iterator[Metric]:
        database = self._engine.database
        yield _gauge("database_bytes", "The size of the database", database_bytes(database))
        if (free := free_bytes(database)) is not None:
            yield _gauge("database_free_bytes", "Free space on the database's disk", free)
        with self._engine.controller() as scope:
            yield _gauge("nodes", "Controller nodes", max(1, scope.count(Node)))
            present = scope.count(Presence) if database.is_shared else 1
            yield _gauge("nodes_present", "Controller nodes that are not lost", present)
            yield _gauge("models", "Models", scope.count(Model))
            yield from _status_gauges(scope)


def _status_gauges(scope: ControllerScope) -> Iterator[Metric]:
    jobs, failing, attempts, machines, agents, workloads = (Counter[str]() for _ in range(6))
    for uuid in scope.pluck(Model, lambda m: m.uuid):
        model = scope.model(uuid)
        jobs.update(model.pluck(Job, lambda j: j.kind, columns(Job).due <= model.now))
        for job in model.find(Job, columns(Job).attempts > 0):
            failing[job.kind] += 1
            attempts[job.kind] = max(attempts[job.kind], job.attempts)
        hosts = {machine.id: machine for machine in model.find(Machine)}
        machines.update(machine.status.state for machine in hosts.values())
        for unit in model.find(Unit):
            agents[agent_status(unit, hosts[unit.machine]).state] += 1
            workloads[workload_status(unit, hosts[unit.machine]).state] += 1
    yield _gauges("jobs_due", "Jobs that are due or running", "kind", jobs)
    yield _gauges("jobs_failing", "Jobs whose last attempt failed", "kind", failing)
    yield _gauges("job_attempts", "The most failed attempts in a row of any job", "kind", attempts)
    yield _gauges("machines", "Machines", "state", machines)
    yield _gauges("unit_agents", "Units, by the status of their agents", "state", agents)
    yield _gauges("units", "Units, by the status of their workloads", "state", workloads)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"grigri_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(f"grigri_{name}", meaning, labels=[label])
    for value, count in sorted(counts.items()):
        family.add_metric([value], count)
    return family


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
