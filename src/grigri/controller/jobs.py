"""Runs the jobs that transactions have stored.

A job looks at the store, does what is due, and returns when it should look again. It may run
early, late or twice; one subject's job never runs beside itself. Nothing here polls: the runner
sleeps until the next job is due or a commit adds one.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import sqlalchemy as sa

from grigri.controller.adjustments import apply_firewall, apply_profiles
from grigri.controller.engine import Engine
from grigri.controller.mirror import mirror
from grigri.controller.provisioner import provision
from grigri.controller.survey import survey
from grigri.controller.volumes import tend_volume
from grigri.domain.errors import GrigriError, NotFound
from grigri.operations import leadership, pruning, removal_requests
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.lifecycle import check_deadlines
from grigri.store.feed import Change
from grigri.store.records.jobs import Job, JobKind
from grigri.store.records.models import Model
from grigri.store.tables import columns

Handler = Callable[[Engine, str, str], float | None]

_WORKERS = 16
# Providers can be slow, and must not hold up the jobs that need only the store.
_WORKERS_FOR_LAUNCHES = 12
_LOOK_AHEAD = 4 * _WORKERS
_PAUSE_AFTER_FAULT = 5.0

_log = logging.getLogger(__name__)


def _in_one_transaction(operation: Callable[[ModelScope, str], float | None]) -> Handler:
    def handler(engine: Engine, uuid: str, subject: str) -> float | None:
        with engine.model(uuid, writes=True) as model:
            return operation(model, subject)

    return handler


_HANDLERS: dict[JobKind, Handler] = {
    "firewall": apply_firewall,
    "force-unit": _in_one_transaction(removal_requests.force_unit),
    "presence": _in_one_transaction(leadership.check_presence),
    "provision": provision,
    "prune": _in_one_transaction(pruning.prune),
    "mirror": mirror,
    "profiles": apply_profiles,
    "secrets": _in_one_transaction(check_deadlines),
    "survey": survey,
    "volume": tend_volume,
}


@dataclass(frozen=True)
class DueJob:
    model: str
    kind: JobKind
    subject: str


def due_jobs(engine: Engine) -> tuple[list[DueJob], float | None]:
    """The first jobs of all models that are due now, and when the first that is not will be."""
    job = columns(Job)
    with engine.database.read() as session:
        query = sa.select(job.model, job.kind, job.subject).where(job.due <= session.now)
        # Launches last, and only a few: thousands may be due, and this runs as each one ends.
        query = query.order_by(job.kind == "provision", job.due).limit(_LOOK_AHEAD)
        due = [DueJob(*row) for row in session.connection.execute(query)]
        later = sa.select(sa.func.min(job.due)).where(job.due > session.now)
        return due, session.connection.execute(later).scalar()


def run_job(engine: Engine, due: DueJob) -> None:
    """Run one job. A fault in it is logged, and the job is tried again later."""
    try:
        with engine.model(due.model) as model:
            before = model.get(Job, due.kind, due.subject)
        if before is None or before.due > model.now:
            return
        try:
            again = _HANDLERS[due.kind](engine, due.model, due.subject)
        except Exception as error:
            if not _model_exists(engine, due.model):
                return
            trace = not isinstance(error, GrigriError)  # A host that is away is no fault of ours.
            _log.error("the %s job of %r failed: %s", due.kind, due.subject, error, exc_info=trace)
            again = engine.database.clock() + _PAUSE_AFTER_FAULT
        with engine.model(due.model, writes=True) as model:
            if again is None:
                model.delete_where(Job, kind=due.kind, subject=due.subject, serial=before.serial)
            elif model.one(Job, due.kind, due.subject).serial == before.serial:
                model.update(before, due=again)
    except NotFound:
        pass  # The model has gone, and its jobs with it.


def _model_exists(engine: Engine, uuid: str) -> bool:
    with engine.controller() as scope:
        return scope.exists(Model, uuid=uuid)


class JobRunner:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._pool = ThreadPoolExecutor(_WORKERS, "job")
        self._running: set[DueJob] = set()
        self._lock = threading.Lock()
        self._look = threading.Event()
        engine.database.feed.listen(self._on_change)

    def run_forever(self) -> None:
        while True:
            self._look.clear()
            try:
                due, later = due_jobs(self._engine)
            except Exception:
                _log.exception("cannot read the jobs")
                due, later = [], self._engine.database.clock() + _PAUSE_AFTER_FAULT
            for job in due:
                self._start(job)
            self._look.wait(None if later is None else later - self._engine.database.clock())

    def _on_change(self, change: Change) -> None:
        if change.scheduled:
            self._look.set()

    def _start(self, job: DueJob) -> None:
        with self._lock:
            limit = _WORKERS_FOR_LAUNCHES if job.kind == "provision" else _WORKERS
            if job in self._running or len(self._running) >= limit:
                return
            self._running.add(job)
        self._pool.submit(self._run, job)

    def _run(self, job: DueJob) -> None:
        try:
            run_job(self._engine, job)
        except Exception:
            _log.exception("cannot record the end of the %s job of %r", job.kind, job.subject)
            threading.Event().wait(_PAUSE_AFTER_FAULT)
        with self._lock:
            self._running.discard(job)
        self._look.set()
