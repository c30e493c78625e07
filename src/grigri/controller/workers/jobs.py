"""The job runner: runs the background jobs that transactions have stored.

A job reads the store, does what is due, and returns when it should run again. It may run early,
late or twice, but never beside itself. One that raises keeps its error, and backs off. The runner
sleeps until the next job is due, a commit adds one, or it is time to check the clock.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

from grigri.controller.engine import Engine
from grigri.controller.metrics import counted_job
from grigri.controller.timeouts import SLOW_SECONDS, while_slow
from grigri.controller.workers.failures import cause_of
from grigri.controller.workers.firewall_and_profiles import apply_firewall, apply_profiles
from grigri.controller.workers.instance_poller import (
    poll_instances,
    release_strays,
    tidy,
    watch_unknown,
)
from grigri.controller.workers.job_queue import MOST_WORKERS, DueJob, Wait, due_jobs, startable
from grigri.controller.workers.power import switch_power
from grigri.controller.workers.presence import check_presence
from grigri.controller.workers.provisioner import provision
from grigri.controller.workers.rechecks import recheck
from grigri.controller.workers.remote_relations import sync_remote_relations
from grigri.controller.workers.snapshots import advance_snapshot, collect, tend_disks
from grigri.controller.workers.timekeeper import TICK_SECONDS, Timekeeper
from grigri.controller.workers.volumes import reconcile_volume
from grigri.domain.errors import GrigriError, Interrupted, NotFound
from grigri.operations.access import lost_access
from grigri.operations.agents.leadership import hold_election
from grigri.operations.applications.faults import expire_faults
from grigri.operations.job_failures import (
    log_poller_failure,
    record_failure,
    record_success,
    record_wait,
)
from grigri.operations.models import pruning
from grigri.operations.removal import requests
from grigri.operations.rollouts.job import advance_rollout
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.lifecycle import check_deadlines
from grigri.store.feed import ANYTHING, Change
from grigri.store.fencing import Fenced
from grigri.store.records.jobs import Job, JobKind
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model

Handler = Callable[[Engine, str, str], float | Wait | None]

_PAUSE_AFTER_FAULT = 5.0
_PAUSE_AFTER_INTERRUPTION = 0.5
_CHEAP_SCAN = 0.001
_PAUSE_FACTOR = 20
_LONGEST_PAUSE = 0.1

_log = logging.getLogger(__name__)


def _in_one_transaction(operation: Callable[[ModelScope, str], float | None]) -> Handler:
    def handler(engine: Engine, uuid: str, subject: str) -> float | None:
        with engine.model(uuid, writes=True) as model:
            return operation(model, subject)

    return handler


_HANDLERS: dict[JobKind, Handler] = {
    "access": _in_one_transaction(lost_access.check_access),
    "collect": collect,
    "election": _in_one_transaction(hold_election),
    "faults": _in_one_transaction(expire_faults),
    "firewall": apply_firewall,
    "force-relation": _in_one_transaction(requests.force_relation),
    "force-unit": _in_one_transaction(requests.force_unit),
    "power": switch_power,
    "presence": check_presence,
    "provision": provision,
    "prune": _in_one_transaction(pruning.prune),
    "mirror": sync_remote_relations,
    "profiles": apply_profiles,
    "secrets": _in_one_transaction(check_deadlines),
    "recheck": _in_one_transaction(recheck),
    "release": release_strays,
    "rollout": _in_one_transaction(advance_rollout),
    "snapshot": advance_snapshot,
    "snapshot-disks": tend_disks,
    "survey": poll_instances,
    "tidy": tidy,
    "unknown-instances": watch_unknown,
    "volume": reconcile_volume,
}


def run_job(engine: Engine, due: DueJob) -> None:
    with suppress(NotFound):  # The model has gone, and its jobs with it.
        with engine.model(due.model) as model:
            before = model.get(Job, due.kind, due.subject)
        if before is None or before.due > model.now:
            return
        outer = while_slow.set(partial(_waiting_for_cloud, engine, due, before))
        try:
            with counted_job(due.kind):
                result = _HANDLERS[due.kind](engine, due.model, due.subject)
        except Interrupted:
            raise
        except Exception as error:
            if not _model_exists(engine, due.model):
                return
            cause = cause_of(error)
            _log.error("the %s job of %r failed: %s", due.kind, due.subject, cause)
            tell = partial(log_poller_failure, poller=before)
            with _recording(engine, due, changes_status=True, in_others=tell) as model:
                if before.waiting:
                    record_wait(model, before, "", 0)
                record_failure(model, before, cause)
            return
        finally:
            while_slow.reset(outer)
        reason, again = (result.reason, result.again) if isinstance(result, Wait) else ("", result)
        is_news = reason != before.waiting
        with _recording(engine, due, changes_status=is_news or before.attempts > 0) as model:
            if is_news:
                record_wait(model, before, reason, before.waiting_since or model.now)
            record_success(model, before, again)


@contextmanager
def _waiting_for_cloud(engine: Engine, due: DueJob, before: Job) -> Iterator[None]:
    def record(reason: str, since: float) -> None:
        # The call is seen to its end, even if the store is away or the model has gone.
        with suppress(GrigriError), _recording(engine, due, changes_status=True) as model:
            record_wait(model, before, reason, since)

    record("the cloud has not answered", engine.database.clock() - SLOW_SECONDS)
    yield
    record(before.waiting, before.waiting_since)


@contextmanager
def _recording(
    engine: Engine,
    due: DueJob,
    *,
    changes_status: bool,
    in_others: Callable[[ModelScope], None] | None = None,
) -> Iterator[ModelScope]:
    """The state of a cloud's poller shows in each model that has a machine there."""
    with engine.controller(writes=True) as scope:
        is_shared = changes_status and due.kind == "survey"
        uuids = {due.model, *(scope.pluck(Model, lambda m: m.uuid) if is_shared else ())}
        models = {uuid: scope.model(uuid) for uuid in sorted(uuids)}  # the order of their locks
        yield models[due.model]
        for model in models.values():
            if is_shared and model.exists(Machine, site=due.subject):
                model.raise_revision()
                if in_others and model is not models[due.model]:
                    in_others(model)


def _model_exists(engine: Engine, uuid: str) -> bool:
    with engine.controller() as scope:
        return scope.exists(Model, uuid=uuid)


class JobRunner:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._pool = ThreadPoolExecutor(MOST_WORKERS, "job")
        self._running: set[DueJob] = set()
        self._lock = threading.Lock()
        self._wakeup = threading.Event()
        engine.database.feed.listen(self._on_change)

    def run_forever(self) -> None:
        timekeeper = Timekeeper(self._engine)
        while True:
            self._wakeup.clear()
            began = time.thread_time()
            try:
                timekeeper.tick()
                due, later = due_jobs(self._engine)
            except Exception as error:
                due, later = [], self._engine.database.clock() + _pause(error, "read the jobs")
            self._start(due)
            # A look at a long backlog costs more, and each job that ends asks for another.
            if (cost := time.thread_time() - began) > _CHEAP_SCAN:
                time.sleep(min(_PAUSE_FACTOR * cost, _LONGEST_PAUSE))
            left = TICK_SECONDS if later is None else later - self._engine.database.clock()
            self._wakeup.wait(min(left, TICK_SECONDS))

    def _on_change(self, change: Change) -> None:
        if change.scheduled or change.model == ANYTHING:
            self._wakeup.set()

    def _start(self, due: list[DueJob]) -> None:
        with self._lock:
            chosen = list(startable(due, self._running))
            self._running.update(chosen)
        for job in chosen:
            self._pool.submit(self._run, job)

    def _run(self, job: DueJob) -> None:
        try:
            run_job(self._engine, job)
        except Fenced:
            return  # The node is about to restart.
        except Exception as error:
            threading.Event().wait(_pause(error, f"end the {job.kind} job of {job.subject!r}"))
        with self._lock:
            self._running.discard(job)
        self._wakeup.set()


def _pause(error: Exception, action: str) -> float:
    """How long to wait after this. The heartbeat logs an outage of the database, once."""
    if isinstance(error, Interrupted):
        return _PAUSE_AFTER_INTERRUPTION
    _log.error("cannot %s: %s", action, error, exc_info=not isinstance(error, GrigriError))
    return _PAUSE_AFTER_FAULT
