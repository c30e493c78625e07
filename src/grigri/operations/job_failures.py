"""Jobs' failures and waits: how they are recorded, and which of them a model shows.

A job that fails is never given up. It backs off, and keeps its attempts and its last error until it
succeeds. `status` and `why` show a failure at once, but it fails a `wait` only when it is
persistent. What a job merely waits for shows there too, and fails nothing. A cloud's poller belongs
to the controller's model, and shows in each model that has a machine there.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa

from grigri.domain.errors import NotFound
from grigri.domain.status import clipped
from grigri.operations.models.logs import write_log
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.retry import backoff
from grigri.store.records.jobs import Job, JobKind
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model
from grigri.store.tables import columns, table_info

MAX_SHOWN = 50
FIRST_PAUSE, LONGEST_PAUSE = 5.0, 60.0
_PERSISTENT_ATTEMPTS, _PERSISTENT_SECONDS = 5, 60.0

_PURPOSES: dict[JobKind, str] = {
    "access": "end lapsed access",
    "collect": "free the space of discarded disks in cloud {}",
    "election": "elect a leader of {}",
    "faults": "clear the expired faults of {}",
    "firewall": "apply the firewall rules of machine {}",
    "force-relation": "remove relation {} by force",
    "force-unit": "remove {} by force",
    "mirror": "tell the model of {} of a change",
    "power": "stop or start machine {}",
    "presence": "check which agents are silent",
    "profiles": "apply the LXD profile of machine {}",
    "provision": "provision machine {}",
    "prune": "prune the model's history",
    "recheck": "check the work of a silent node",
    "release": "release a stray instance of cloud {}",
    "rollout": "continue the rollout of {}",
    "secrets": "rotate or expire secret {}",
    "snapshot": "finish creating or restoring a snapshot",
    "snapshot-disks": "measure or delete the disks of a snapshot",
    "survey": "poll the instances of cloud {}",
    "tidy": "remove what launches left in cloud {}",
    "unknown-instances": "release the unknown instances of cloud {}",
    "volume": "provision storage {}",
}


@dataclass(frozen=True)
class JobFailure:
    job: Job
    now: float

    @property
    def summary(self) -> str:
        return f"cannot {_purpose(self.job)}: {self.job.error}"

    @property
    def message(self) -> str:
        return f"{self.summary} (attempt {self.job.attempts})"

    @property
    def is_persistent(self) -> bool:
        """Attempts alone do not tell, as each request for the job makes one at once."""
        has_lasted = self.now - self.job.failing_since >= _PERSISTENT_SECONDS
        return has_lasted and self.job.attempts >= _PERSISTENT_ATTEMPTS

    @property
    def holds_up_removal(self) -> bool:
        return self.job.kind in ("force-relation", "force-unit", "mirror", "provision", "volume")

    @property
    def is_being_retried(self) -> bool:
        return self.job.due <= self.now


def wait_summary(job: Job) -> str:
    return f"waiting to {_purpose(job)}: {job.waiting}"


def record_wait(model: ModelScope, job: Job, reason: str, since: float) -> None:
    """With no reason, the wait is over."""
    model.update(job, waiting=clipped(reason), waiting_since=since if reason else 0)
    if reason:
        write_log(model, "INFO", "jobs", f"waiting to {_purpose(job)}: {reason}")
    model.raise_revision()


def record_failure(model: ModelScope, before: Job, error: str) -> None:
    """A request that came during the attempt starts the back-off afresh."""
    if (job := model.get(Job, before.kind, before.subject)) is None:
        return
    step = job.attempts + 1 if job.serial == before.serial else 1
    job = model.update(
        job,
        due=model.now + backoff(step, FIRST_PAUSE, LONGEST_PAUSE),
        attempts=job.attempts + 1,
        error=clipped(error),
        failing_since=job.failing_since if job.attempts else model.now,
    )
    write_log(model, "ERROR", "jobs", JobFailure(job, model.now).message)
    model.raise_revision()


def log_poller_failure(model: ModelScope, poller: Job) -> None:
    """In a model that only has machines there. The cause may name another model's instances."""
    write_log(model, "ERROR", "jobs", f"cannot {_purpose(poller)}; run 'grigri why' for the cause")


def record_success(model: ModelScope, before: Job, again: float | None) -> None:
    """A request that came during the run keeps the job due."""
    if before.attempts:
        model.update(before, attempts=0, error="", failing_since=0)
        write_log(model, "INFO", "jobs", f"the job to {_purpose(before)} works again")
        model.raise_revision()
    unasked = {"kind": before.kind, "subject": before.subject, "serial": before.serial}
    if again is None:
        model.delete_where(Job, **unasked)
    else:
        model.update_where(Job, {"due": again}, **unasked)


def failing_jobs(model: ModelScope) -> list[JobFailure]:
    """Its clouds' pollers, and then its own jobs, from the one with the most attempts."""
    return [JobFailure(job, model.now) for job in _jobs_with(model, "attempts")]


def waiting_jobs(model: ModelScope) -> list[Job]:
    return _jobs_with(model, "waiting_since")


def failures_to_show(model: ModelScope) -> list[JobFailure]:
    """Less those that a machine shows as its own warning."""

    def is_warning(job: Job) -> bool:
        machine = model.get(Machine, job.subject) if job.kind in ("firewall", "profiles") else None
        return machine is not None and job.error in machine.troubles.values()

    return [each for each in failing_jobs(model) if not is_warning(each.job)]


def retry_at_cloud(scope: ControllerScope, binding: str) -> None:
    """End the back-off of a binding's jobs, when there is reason to think that they would work."""
    job = columns(Job)
    query = sa.select(job.model, job.kind, job.subject).where(
        (job.attempts > 0) | (job.waiting_since > 0),
        job.kind.in_(("release", "survey", "tidy", "unknown-instances")),
    )
    for uuid, kind, subject in sorted(scope.session.run_once(query, {})):
        if _named_by(kind, subject) == binding:
            with suppress(NotFound):  # The model has just been destroyed.
                scope.model(uuid).schedule(kind, subject)


def _purpose(job: Job) -> str:
    return _PURPOSES[job.kind].format(_named_by(job.kind, job.subject).rstrip("/"))


def _named_by(kind: JobKind, subject: str) -> str:
    """The subject of a release is a launch token, and then its cloud binding."""
    return subject.partition(" ")[2] if kind == "release" else subject


def _jobs_with(model: ModelScope, column: str) -> list[Job]:
    """Those that the model shows, and in which that column is above zero."""
    polls = _read(model, _of_pollers(column))
    own = _read(model, _in_model(column))
    return [job for job in polls if model.exists(Machine, site=job.subject)] + own


def _read(model: ModelScope, query: sa.Select[Any]) -> list[Job]:
    return [Job(*row) for row in model.session.select(query, {"model": model.record.uuid})]


def _select(column: str) -> sa.Select[Any]:
    job = columns(Job)
    query = sa.select(*(job[name] for name in table_info(Job).fields))
    return query.where(job[column] > 0).order_by(job[column].desc())


@cache
def _in_model(column: str) -> sa.Select[Any]:
    return _select(column).where(columns(Job).model == sa.bindparam("model")).limit(MAX_SHOWN)


@cache
def _of_pollers(column: str) -> sa.Select[Any]:
    job, model = columns(Job), columns(Model)
    others = sa.select(model.uuid).where(model.uuid != sa.bindparam("model"))
    return _select(column).where(job.model.in_(others), job.kind == "survey")
