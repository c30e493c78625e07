"""Resetting a model's timers after a break in time. Each of these is safe to repeat."""

from dataclasses import replace

from grigri.domain.rollouts.policy import MOVING
from grigri.domain.secrets import ROTATION_SECONDS
from grigri.operations.agents.leadership import LEASE_SECONDS
from grigri.operations.machines.launches import boot_deadline
from grigri.operations.models.pruning import PRUNE_SECONDS
from grigri.operations.removal.removal import FORCE_GRACE_SECONDS
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.lifecycle import REMINDER_SECONDS
from grigri.store.records.applications import Unit
from grigri.store.records.jobs import Job, JobKind
from grigri.store.records.machines import Machine
from grigri.store.records.rollouts import Rollout
from grigri.store.records.secrets import Secret, SecretRevision
from grigri.store.records.snapshots import Snapshot
from grigri.store.records.storage import Storage
from grigri.store.tables import columns

# Jobs that must not run early, as their time is their only deadline.
_DELAYS: dict[JobKind, float] = {"election": LEASE_SECONDS, "force-relation": FORCE_GRACE_SECONDS}


def restart_timeouts(model: ModelScope) -> None:
    """Agents could not be heard, so whatever waits on them gets its whole time again."""
    for machine in model.find(Machine, columns(Machine).boot_deadline.is_not(None)):
        model.update(machine, boot_deadline=boot_deadline(model, machine))
    force_at = model.now + FORCE_GRACE_SECONDS
    for unit in model.find(Unit, columns(Unit).force_at.is_not(None)):
        model.update(unit, force_at=force_at)
    restart_rollout_timeouts(model)
    if model.record.frozen:
        draining = {"model_uuid": model.record.uuid, "step": "draining"}
        model.update_where(Snapshot, {"created": model.now}, **draining)
    for job in model.find(Job, kind=list(_DELAYS)):
        model.update(job, due=model.now + _DELAYS[job.kind])


def restart_rollout_timeouts(model: ModelScope) -> None:
    """Time that nobody watched counts neither for a batch nor against it.

    A batch whose check is failing keeps only the time that it had left. Otherwise a controller that
    restarts often would leave a broken unit broken.
    """
    for rollout in model.find(Rollout, state=MOVING):
        left, job = rollout.policy.timeout, model.get(Job, "rollout", rollout.application)
        if job and any(gate.check_failure for gate in rollout.batch):
            left = min(left, rollout.deadline - job.due)  # It is due a moment after its last run.
            model.update(job, due=model.now)
        batch = tuple(replace(gate, healthy_since=None) for gate in rollout.batch)
        model.update(rollout, deadline=model.now + left, batch=batch)


def bring_timers_forward(model: ModelScope) -> None:
    """The clock may have gone back, and nothing is to wait until it has caught up."""
    for machine in model.find(Machine, columns(Machine).retry_at > model.now):
        model.update(machine, retry_at=model.now)
    for storage in model.find(Storage, columns(Storage).retry_at > model.now):
        model.update(storage, retry_at=model.now)
    for job in model.find(Job, columns(Job).failing_since > model.now):
        model.update(job, failing_since=model.now)
    for job in model.find(Job, columns(Job).waiting_since > model.now):
        model.update(job, waiting_since=model.now)
    _bring_secrets_forward(model)
    # A job may run early, and then says when it is really due. One that is running now would say
    # so by the old clock, so it runs again too.
    for job in model.find(Job):
        is_in_order = job.kind == "prune" and model.now < job.due <= model.now + PRUNE_SECONDS
        if job.kind not in ("secrets", *_DELAYS) and not is_in_order:
            model.schedule(job.kind, job.subject)


def _bring_secrets_forward(model: ModelScope) -> None:
    """A date of expiry stands. Only rotations and reminders are intervals."""
    for secret in model.find(Secret, columns(Secret).rotates.is_not(None)):
        latest = model.now + ROTATION_SECONDS[secret.rotation]
        if secret.rotates and secret.rotates > latest:
            model.update(secret, rotates=latest)
            model.schedule("secrets", secret.id, at=latest)
    latest, stored = model.now + REMINDER_SECONDS, columns(SecretRevision)
    for each in model.find(SecretRevision, stored.expiry_notice > 0, stored.remind_at > latest):
        model.update(each, remind_at=max(latest, each.expires or 0))
        model.schedule("secrets", each.secret, at=latest)
