"""The job queue: which stored jobs are due, and which of them may start.

Each kind of job has its own workers, which the models share. A job that calls a provider may hang
on to its worker, so a model that has less than its share of those gets more workers, not a wait.
A frozen model has only its snapshot job due, which starts once its other jobs have ended.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa

from grigri.controller.engine import Engine
from grigri.controller.workers.membership import claim_models
from grigri.store.records.jobs import Job, JobKind
from grigri.store.records.models import Model
from grigri.store.records.nodes import Lease
from grigri.store.tables import columns

MOST_WORKERS = 96
_WORKERS_AT_PROVIDERS: dict[JobKind, int] = {
    "collect": 1,
    "firewall": 8,
    "power": 8,
    "profiles": 4,
    "provision": 12,
    "release": 4,
    "snapshot": 4,
    "snapshot-disks": 2,
    "survey": 4,
    "tidy": 2,
    "unknown-instances": 2,
    "volume": 8,
}
_WORKERS_IN_STORE = 2
# Left over when hung providers hold all the others.
_RESERVED_FOR_STORE = 10
_LOOK_AHEAD = 64


@dataclass(frozen=True, order=True)
class DueJob:
    model: str
    kind: JobKind
    subject: str


@dataclass(frozen=True)
class Wait:
    """The result of a job that cannot go on yet, through no failure."""

    reason: str
    again: float


def due_jobs(engine: Engine) -> tuple[list[DueJob], float | None]:
    """The first due jobs of each kind in each of this node's models, and when the next is due."""
    if (fence := engine.database.fence) is not None:
        claim_models(engine, fence)
    queries = _queries(leased=fence is not None)
    with engine.database.read() as session:
        run, values = session.select, {"now": session.now, "fence": fence}
        rows = run(queries.first, values)
        if len(rows) == _LOOK_AHEAD:  # One model's backlog may hide the others' jobs.
            rows = [
                row
                for model, kind in run(queries.queues, values)
                for row in run(queries.first_in_queue, values | {"model": model, "kind": kind})
            ]
        due = sorted((DueJob(*row) for row in rows), key=lambda job: job.kind == "provision")
        return due, run(queries.later, values)[0][0]


def startable(due: Sequence[DueJob], running: Collection[DueJob]) -> Iterator[DueJob]:
    """Those to start now. Models with the fewest jobs of a kind under way go first."""
    of_kind = Counter(job.kind for job in running)
    of_model = Counter((job.model, job.kind) for job in running)
    rivals = Counter(kind for _, kind in {*of_model, *((job.model, job.kind) for job in due)})
    turns, busy = [], {job.model for job in running}
    for job in (each for each in due if each not in running):
        if job.kind == "snapshot" and job.model in busy:
            continue
        turns.append((of_model[job.model, job.kind], job))
        of_model[job.model, job.kind] += 1
    for ahead, job in sorted(turns, key=lambda turn: turn[0]):
        if workers := _WORKERS_AT_PROVIDERS.get(job.kind):
            has_room = of_kind[job.kind] < workers or ahead < max(1, workers // rivals[job.kind])
            has_room &= of_kind.total() < MOST_WORKERS - _RESERVED_FOR_STORE
        else:
            has_room = of_kind[job.kind] < _WORKERS_IN_STORE
        if has_room:
            of_kind[job.kind] += 1
            yield job


@dataclass(frozen=True)
class _Queries:
    first: sa.Select[Any]
    queues: sa.Select[Any]
    first_in_queue: sa.Select[Any]
    later: sa.Select[Any]


@cache
def _queries(*, leased: bool) -> _Queries:
    job, lease, now = columns(Job), columns(Lease), sa.bindparam("now", type_=sa.Double)
    own = sa.select(lease.model_uuid).where(lease.fence == sa.bindparam("fence"))
    frozen = sa.select(columns(Model).uuid).where(columns(Model).frozen != "")
    is_free = (job.kind == "snapshot") | job.model.not_in(frozen)
    held = [is_free, job.model.in_(own)] if leased else [is_free]
    due = sa.select(job.model, job.kind, job.subject).where(job.due <= now).order_by(job.due)
    in_queue = job.model == sa.bindparam("model"), job.kind == sa.bindparam("kind")
    return _Queries(
        first=due.where(*held).limit(_LOOK_AHEAD),
        queues=sa.select(job.model, job.kind).where(job.due <= now, *held).distinct(),
        first_in_queue=due.where(*in_queue).limit(2 * max(_WORKERS_AT_PROVIDERS.values())),
        later=sa.select(sa.func.min(job.due)).where(job.due > now, *held),
    )
