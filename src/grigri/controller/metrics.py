"""Prometheus metrics of this node. No label's value comes from a caller, so all are bounded."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from grigri.clouds.protocol import Cloud
from grigri.wire import releases

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_OWN: dict[str, Any] = {"namespace": "grigri", "registry": REGISTRY}
_BUCKETS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 30)

HELD_POLLS = Gauge("held_polls", "Requests that are waiting for news", **_OWN)
_REQUESTS = Counter("requests", "Requests answered", ["route", "outcome"], **_OWN)
_LATENCY = Histogram("request_seconds", "Time to answer", ["route"], buckets=_BUCKETS, **_OWN)
_JOBS = Counter("jobs_run", "Jobs run", ["kind", "outcome"], **_OWN)
_CALLS = Counter("provider_calls", "Calls to providers", ["type", "call", "outcome"], **_OWN)


class RequestMetrics:
    """ASGI middleware. A request counts under the one of `paths` that it matches, or "other"."""

    def __init__(self, app: ASGIApp, paths: Iterable[str]) -> None:
        self._app = app
        self._paths = frozenset(paths)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.monotonic(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            route = self._route_of(scope["path"].removesuffix(releases.SUFFIX))
            count_request(route, status, time.monotonic() - began)

    def _route_of(self, path: str) -> str:
        of_any_model = re.sub("^/v1/models/[^/]+/", "/v1/models/{model}/", path)
        of_any_file = f"{path.rpartition('/')[0]}/{{digest}}"
        return next((each for each in (of_any_model, of_any_file) if each in self._paths), "other")


def count_request(route: str, status: int, seconds: float) -> None:
    outcome = "ok" if status < 400 else "refused" if status < 500 else "failed"
    _REQUESTS.labels(route, outcome).inc()
    _LATENCY.labels(route).observe(seconds)


@contextmanager
def counted_job(kind: str) -> Iterator[None]:
    with _counted(_JOBS, kind):
        yield


def instrumented_cloud(cloud: Cloud, cloud_type: str) -> Cloud:
    """The same cloud, with its calls counted.

    It has exactly the cloud's attributes, as they are how its optional abilities are recognised.
    """

    def forwarded(name: str) -> property:
        def read(_self: object) -> object:
            value = getattr(cloud, name)
            return _counted(_CALLS, cloud_type, name)(value) if callable(value) else value

        return property(read)

    attributes = {name: forwarded(name) for name in dir(cloud) if not name.startswith("_")}
    return cast("Cloud", type("MeteredCloud", (), attributes)())


@contextmanager
def _counted(counter: Counter, *labels: str) -> Iterator[None]:
    outcome = "failed"
    try:
        yield
        outcome = "ok"
    finally:
        counter.labels(*labels, outcome).inc()
