"""The instance poller: compares a cloud's instances with the machines of all models.

It copies each instance's state and addresses into status. What it finds to release or to tidy
becomes a job of its own, so that a failure there holds up nothing else. An instance with an unknown
token is only reported: it may belong to a store that is newer than this one. Its jobs are stored
under the kind `survey`.
"""

from collections.abc import Collection, Iterable
from functools import partial

from grigri.clouds.protocol import Cloud, HasVolumes, Instance, Supervised, Tidied
from grigri.controller.engine import Engine
from grigri.controller.timeouts import CALL_SECONDS, with_timeout
from grigri.controller.workers.comparison import Pairing, Stray, compare
from grigri.controller.workers.failures import Batch
from grigri.controller.workers.job_queue import Wait
from grigri.controller.workers.releasing import StillReleasing, release
from grigri.domain.errors import Conflict
from grigri.domain.status import clipped
from grigri.operations.machines import instances
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.controller import CloudBinding
from grigri.store.records.jobs import Job, JobKind
from grigri.store.records.machines import RetiredToken
from grigri.store.records.models import Model
from grigri.store.records.storage import RetiredVolume
from grigri.store.tables import columns

_EVERY = 60.0
_SOON = 2.0
_WHILE_RELEASING = 10.0
_WHILE_UNKNOWN = 24 * 3600.0  # The poller asks sooner if there is news.
# A large cloud is polled less often while it boots, or polls would crowd out launches.
_MACHINES_A_SECOND = 100
# Launches land late by seconds or minutes. A week also covers a controller that was stopped.
_WATCH_FOR = 3600.0
_TOKEN_LIFE = 7 * 24 * 3600
_STATUSES = {
    "running": "running",
    "stopping": "stopped",
    "stopped": "stopped",
    "paused": "stopped",
    "failed": "provisioning error",
}


def instance_status(instance: Instance) -> tuple[str, str]:
    message = instance.message or instance.state.capitalize()
    if instance.state in ("stopping", "stopped") and not message.startswith(instances.POWERED_OFF):
        message = f"{instances.POWERED_OFF} ({message})"
    return _STATUSES.get(instance.state, "allocating"), message


def poll_soon(engine: Engine, binding: str, *, hurry: bool = True) -> None:
    """Schedule a poll in a moment, or else within a minute. The controller's model owns it."""
    delay = _SOON if hurry else _EVERY
    with engine.controller() as scope:
        owners = scope.pluck(Model, lambda m: m.uuid, name=CONTROLLER_MODEL)
        jobs = [scope.model(owner).get(Job, "survey", binding) for owner in owners]
        if all(job and scope.now < job.due <= scope.now + delay for job in jobs):
            return  # Every launch asks, and one that has yet to begin serves them all.
    with engine.controller(writes=True) as scope:
        for owner in scope.pluck(Model, lambda m: m.uuid, name=CONTROLLER_MODEL):
            scope.model(owner).schedule("survey", binding, at=scope.now + delay)


def poll_instances(engine: Engine, owner: str, binding: str) -> float | None:
    """A job. It runs more often while a machine boots or a token is newly retired."""
    if (cloud := _cloud_of(engine, binding)) is None:
        return None
    with Batch() as batch:
        if isinstance(cloud, Supervised):
            with batch.item():
                with_timeout(CALL_SECONDS, cloud.revive)
        found = compare(engine, cloud, binding)
        strays = [each for each in found.strays if each.kind != "unknown"]
        for pairing in found.pairings:
            with batch.item():
                observe(engine, pairing)
        for stray in (each for each in strays if each.verdict != "too early"):
            _start(engine, [stray.model, owner], "release", f"{stray.instance.token} {binding}")
        _report_unknown(engine, owner, binding, found.strays)
        last_retired = _watch_retired(engine, owner, cloud, binding, has_strays=bool(strays))
    now, machines = engine.database.clock(), [each.machine for each in found.pairings]
    if any(machine.boot_deadline for machine in machines):
        return now + min(_EVERY, max(_SOON, len(machines) / _MACHINES_A_SECOND))
    is_over = not last_retired or (now - last_retired > _WATCH_FOR and _is_clock_sure(engine))
    if is_over and not found.strays and not machines:
        return None  # The next launch here asks for it again.
    return now + min(_EVERY, max(_SOON, (now - last_retired) / 2))


def observe(engine: Engine, pairing: Pairing) -> None:
    """Record which instance a machine has, and its state."""
    machine, own = pairing.machine, pairing.own
    if own is None and not pairing.vanished:
        return
    observed = None
    if own:
        observed = instances.ObservedInstance(*instance_status(own), own.addresses, own.id)
    if instances.has_changed(machine, observed):
        with engine.controller(writes=True) as scope:
            if scope.exists(Model, uuid=pairing.model):
                instances.record_observation(scope.model(pairing.model), machine, observed)


def release_strays(engine: Engine, _uuid: str, subject: str) -> Wait | None:
    """A job: release what is not wanted under one launch token. It decides afresh each time."""
    token, _, binding = subject.partition(" ")
    if (cloud := _cloud_of(engine, binding)) is None:
        return None
    found, waits = compare(engine, cloud, binding, token), []
    for pairing in found.pairings if found.strays else ():
        observe(engine, pairing)  # first, as the stray may be the instance on record
    with Batch() as batch:
        for stray in found.strays:
            with batch.item(stray.instance.id):
                try:
                    _release_stray(cloud, stray)
                except StillReleasing as slow:
                    waits.append(slow.cause)
    return Wait("; ".join(waits), engine.database.clock() + _WHILE_RELEASING) if waits else None


def _release_stray(cloud: Cloud, stray: Stray) -> None:
    if stray.verdict == "doubtful":
        raise Conflict(stray.reason)
    if stray.verdict == "release" and stray.kind != "unknown":
        release(cloud, stray.instance.id, stray.instance.token)


def watch_unknown(engine: Engine, _owner: str, binding: str) -> Wait | None:
    """A job: name the instances that only a user may release, for as long as there are any."""
    if (cloud := _cloud_of(engine, binding)) is None:
        return None
    reason = _unknown_reason(compare(engine, cloud, binding).strays)
    return Wait(reason, engine.database.clock() + _WHILE_UNKNOWN) if reason else None


def _report_unknown(engine: Engine, owner: str, binding: str, strays: Iterable[Stray]) -> None:
    """Have `watch_unknown` run if what it says is out of date, unless it is backing off."""
    with engine.model(owner) as model:
        job = model.get(Job, "unknown-instances", binding)
    said, is_failing = (job.waiting, job.attempts > 0) if job else ("", False)
    if said != clipped(_unknown_reason(strays)) and not is_failing:
        with engine.model(owner, writes=True) as model:
            model.schedule("unknown-instances", binding)


def _unknown_reason(strays: Iterable[Stray]) -> str:
    names = ", ".join(sorted(each.instance.id for each in strays if each.kind == "unknown"))
    return f"a user must decide, as no launch is on record for {names}" if names else ""


def tidy(engine: Engine, _owner: str, binding: str) -> None:
    """A job: remove what launches left besides instances, and volumes that were made too late."""
    if (cloud := _cloud_of(engine, binding)) is None:
        return
    with engine.controller() as scope:
        tokens = scope.pluck(RetiredToken, lambda r: r.token, site=binding)
        volumes = scope.pluck(RetiredVolume, lambda r: r.name, site=binding)
    with Batch() as batch:
        if tokens and isinstance(cloud, Tidied):
            with batch.item():
                with_timeout(CALL_SECONDS, partial(cloud.tidy, tokens))
        for name in volumes:
            if isinstance(cloud, HasVolumes):
                with batch.item(f"volume {name}"):
                    with_timeout(CALL_SECONDS, partial(cloud.volumes().destroy, name))


def _watch_retired(
    engine: Engine, owner: str, cloud: Cloud, binding: str, *, has_strays: bool
) -> float:
    """Have retired launches and volumes tidied, and forget old ones. Returns the newest's time."""
    with engine.model(owner) as model:
        tokens = model.pluck(RetiredToken, lambda r: r.retired, site=binding)
        volumes = model.pluck(RetiredVolume, lambda r: r.retired, site=binding)
        is_tidy = not model.exists(Job, kind="tidy", subject=binding)
    oldest = model.now - _TOKEN_LIFE
    has_old = any(time < oldest for time in (*tokens, *volumes)) and _is_clock_sure(engine)
    if has_old and is_tidy and not has_strays:
        with engine.controller(writes=True) as scope:
            for kind in (RetiredToken, RetiredVolume):
                scope.delete_where(kind, columns(kind).retired < oldest, site=binding)
    if volumes or (tokens and isinstance(cloud, Tidied)):
        _start(engine, [owner], "tidy", binding)
    return max((*tokens, *volumes), default=0)


def _is_clock_sure(engine: Engine) -> bool:
    """After a step of the clock, a launch that seems old may still be about to land."""
    return engine.clock_steps.seconds_since_step() > _WATCH_FOR


def _start(engine: Engine, models: Collection[str], kind: JobKind, subject: str) -> None:
    """In the first of the models that exists. A job that is there already keeps its back-off."""

    def model_without_job(scope: ControllerScope) -> ModelScope | None:
        model = next((scope.model(each) for each in models if scope.exists(Model, uuid=each)), None)
        return model if model and not model.get(Job, kind, subject) else None

    with engine.controller() as scope:
        if not model_without_job(scope):
            return
    with engine.controller(writes=True) as scope:
        if model := model_without_job(scope):
            model.schedule(kind, subject)


def _cloud_of(engine: Engine, binding: str) -> Cloud | None:
    with engine.controller() as scope:
        record = scope.get(CloudBinding, binding)
    return engine.cloud(record.spec) if record else None
