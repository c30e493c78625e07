"""The metrics that are read from the store, when they are scraped.

Totals cover the whole controller and name nothing. A series that names a model is only for those
who may read that model. Labels hold names, and never a message, a setting or a hook's output.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from grigri.controller.auth.authentication import OWNER, UserCaller
from grigri.controller.auth.authorization import scope_of
from grigri.controller.engine import Engine
from grigri.controller.metrics import REGISTRY
from grigri.domain.errors import GrigriError, Unavailable
from grigri.domain.names import application_of
from grigri.operations.scope import Context, ControllerScope, ModelScope
from grigri.operations.status.counts import count_statuses
from grigri.operations.status.why.causes import Occurrence
from grigri.operations.status.why.explaining import occurrences
from grigri.store.disk_space import database_bytes, free_bytes
from grigri.store.records.jobs import Job
from grigri.store.records.models import Model
from grigri.store.records.nodes import Node, Presence
from grigri.store.records.rollouts import Rollout
from grigri.store.session import Session
from grigri.store.tables import columns

_log = logging.getLogger(__name__)

GAUGES = {
    "database_up": "Whether the database could be read",
    "database_bytes": "The size of the database",
    "database_free_bytes": "Free space on the database's disk",
    "nodes": "Controller nodes",
    "nodes_present": "Controller nodes that are not lost",
    "models": "Models",
    "models_hidden": "Models that the user who scrapes may not read",
    "jobs_due": "Jobs that are due or running",
    "jobs_failing": "Jobs whose last attempt failed",
    "job_attempts": "The most failed attempts in a row of any job",
    "machines": "Machines",
    "unit_agents": "Units, by the status of their agents",
    "units": "Units, by the status of their workloads",
    "model_up": "Whether the model's causes could be found",
    "model_machines": "A model's machines",
    "application_unit_agents": "An application's units, by the status of their agents",
    "application_units": "An application's units, by the status of their workloads",
    "rollout_seconds": "How long an application's latest rollout has been in its state",
    "cause": "A root cause that 'grigri why' gives, at one entity",
    "causes_cut": "Whether the model may have more causes than have a series",
}

_JOB = columns(Job)
_JOB_FIGURES: list[Any] = [
    sa.func.count().filter(_JOB.due <= sa.bindparam("now")),
    sa.func.count().filter(_JOB.attempts > 0),
    sa.func.max(_JOB.attempts),
]
_JOBS = sa.select(_JOB.kind, *_JOB_FIGURES).group_by(_JOB.kind)


@dataclass(frozen=True)
class _Sample:
    gauge: str
    labels: dict[str, str]
    value: float


def scrape(engine: Engine, caller: UserCaller = OWNER) -> bytes:
    try:
        samples = [_Sample("database_up", {}, 1), *_stored(engine, caller)]
    except Unavailable as error:
        _log.error("cannot read the store's metrics: %s", error)
        samples = [_Sample("database_up", {}, 0)]
    return generate_latest(_Collected([*REGISTRY.collect(), *_families(samples)]))


@dataclass(frozen=True)
class _Collected(Collector):
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def _families(samples: Iterable[_Sample]) -> Iterator[Metric]:
    """Samples of one series are added up."""
    series: dict[str, dict[tuple[tuple[str, str], ...], float]] = defaultdict(dict)
    for each in samples:
        values, labels = series[each.gauge], tuple(each.labels.items())
        values[labels] = values.get(labels, 0) + each.value
    for gauge, values in series.items():
        family = GaugeMetricFamily(f"grigri_{gauge}", GAUGES[gauge])
        for labels, value in sorted(values.items()):
            family.add_sample(family.name, dict(labels), value)
        yield family


def _stored(engine: Engine, caller: UserCaller) -> Iterator[_Sample]:
    yield _Sample("database_bytes", {}, database_bytes(engine.database))
    if (free := free_bytes(engine.database)) is not None:
        yield _Sample("database_free_bytes", {}, free)

    def read(session: Session, context: Context) -> tuple[list[_Sample], list[Model]]:
        scope = scope_of(session, context, caller)
        models = [scope.model(uuid) for uuid in scope.pluck(Model, lambda m: m.uuid)]
        samples = [*_of_controller(scope, engine.database.is_shared), *_of_jobs(scope)]
        samples += [each for model in models for each in _of_statuses(model)]
        readable = [model for model in models if model.level]
        samples += [each for model in readable for each in _of_rollouts(model)]
        samples.append(_Sample("models_hidden", {}, len(models) - len(readable)))
        return samples, [model.record for model in readable]

    samples, readable = engine.run(read, user=caller.name, writes=False)
    yield from samples
    for model in readable:
        yield from _of_causes(engine, caller, model)


def _of_controller(scope: ControllerScope, is_shared: bool) -> Iterator[_Sample]:
    yield _Sample("nodes", {}, max(1, scope.count(Node)))
    yield _Sample("nodes_present", {}, scope.count(Presence) if is_shared else 1)
    yield _Sample("models", {}, scope.count(Model))


def _of_jobs(scope: ControllerScope) -> Iterator[_Sample]:
    for kind, due, failing, attempts in scope.session.select(_JOBS, {"now": scope.now}):
        figures = {"jobs_due": due, "jobs_failing": failing, "job_attempts": attempts}
        yield from (_Sample(name, {"kind": kind}, n) for name, n in figures.items() if n)


def _of_statuses(model: ModelScope) -> Iterator[_Sample]:
    counts, named = count_statuses(model), _labels_of(model.record)
    for state, count in counts.machines.items():
        yield _Sample("machines", {"state": state}, count)
        if model.level:
            yield _Sample("model_machines", named | {"state": state}, count)
    for gauge, of_units in (("units", counts.workloads), ("unit_agents", counts.agents)):
        for (application, state), count in of_units.items():
            yield _Sample(gauge, {"state": state}, count)
            if model.level:
                labels = named | {"application": application, "state": state}
                yield _Sample(f"application_{gauge}", labels, count)


def _of_rollouts(model: ModelScope) -> Iterator[_Sample]:
    """One that has rolled itself back leaves no cause, and yet someone should hear of it."""
    for name, state, since in model.pluck(Rollout, lambda r: (r.application, r.state, r.since)):
        labels = _labels_of(model.record) | {"application": name, "state": state}
        yield _Sample("rollout_seconds", labels, max(model.now - since, 0))


def _of_causes(engine: Engine, caller: UserCaller, model: Model) -> Iterator[_Sample]:
    """In a transaction of its own, as it may ask the model's cloud, which may fail."""
    named = _labels_of(model)
    try:
        found, is_cut = engine.run(partial(_search, model.uuid), user=caller.name, writes=False)
    except Exception as error:  # or one model's fault would silence the alerts of all
        message = "cannot find the causes in model %s/%s: %s"
        is_bug = not isinstance(error, GrigriError)
        _log.error(message, model.owner, model.name, error, exc_info=is_bug)
        yield _Sample("model_up", named, 0)
        return
    yield _Sample("model_up", named, 1)
    yield _Sample("causes_cut", named, is_cut)
    yield from (_Sample("cause", named | _cause_labels(each), 1) for each in found)


def _search(uuid: str, session: Session, context: Context) -> tuple[list[Occurrence], bool]:
    scope = ControllerScope(session, context)
    return occurrences(scope.model(uuid)) if scope.exists(Model, uuid=uuid) else ([], False)


def _labels_of(model: Model) -> dict[str, str]:
    return {"owner": model.owner, "model": model.name}


def _cause_labels(found: Occurrence) -> dict[str, str]:
    is_of_application = found.kind in ("unit", "application", "saas")
    labels = {
        "cause": found.cause,
        "severity": found.severity,
        "kind": found.kind,
        "entity": found.entity,
        "application": application_of(found.entity) if is_of_application else "",
        "unit": found.entity if found.kind == "unit" else "",
        "hook": found.hook,
    }
    return {name: value for name, value in labels.items() if value}
