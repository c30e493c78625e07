"""The instance poller: compares a cloud's instances with the machines of all models.

It copies each instance's state and addresses into status. It releases instances and volumes that
appear after their launch was given up, and duplicates under one launch token. An instance with an
unknown token is left alone: it may belong to a store that is newer than this one. Its jobs are
stored under the kind `survey`.
"""

from collections import defaultdict
from functools import partial

from grigri.clouds.protocol import Cloud, HasVolumes, Instance, Tidied
from grigri.controller.engine import Engine
from grigri.controller.timeouts import CALL_SECONDS, with_timeout
from grigri.controller.workers.releasing import StillReleasing, release
from grigri.domain.errors import GrigriError
from grigri.operations.machines import instances
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.store.records.controller import CloudBinding
from grigri.store.records.jobs import Job
from grigri.store.records.machines import Machine, RetiredToken
from grigri.store.records.models import Model
from grigri.store.records.storage import RetiredVolume
from grigri.store.tables import columns

_EVERY = 60.0
_SOON = 2.0
# A large cloud is polled less often while it boots, or polls would crowd out launches.
_MACHINES_A_SECOND = 100
# Launches land late by seconds or minutes. A week also covers a controller that was stopped.
_WATCH_FOR = 3600.0
_TOKEN_LIFE = 7 * 24 * 3600
_HAS_TOKEN = columns(Machine).token.is_not(None)
_STATUSES = {
    "running": "running",
    "stopped": "stopped",
    "paused": "stopped",
    "failed": "provisioning error",
}


def instance_status(instance: Instance) -> tuple[str, str]:
    message = instance.message or instance.state.capitalize()
    if instance.state == "stopped" and not message.startswith(instances.POWERED_OFF):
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


def poll_instances(engine: Engine, _owner: str, binding_name: str) -> float | None:
    """A job. It runs more often while a machine boots or a token is newly retired."""
    with engine.controller() as scope:
        binding = scope.get(CloudBinding, binding_name)
        if binding is None:
            return None
        # Read before the listing, so that a launch in between is not taken for a vanished one.
        launched = {
            uuid: scope.model(uuid).find(Machine, _HAS_TOKEN, site=binding_name, hosted=False)
            for uuid in scope.pluck(Model, lambda m: m.uuid)
        }
    cloud = engine.cloud(binding.spec)
    by_token: defaultdict[str | None, list[Instance]] = defaultdict(list)
    for instance in with_timeout(CALL_SECONDS, cloud.instances):
        by_token[instance.token].append(instance)
    with engine.controller() as scope:
        retired = dict(scope.pluck(RetiredToken, lambda r: (r.token, r.retired), site=binding_name))
        volumes = dict(scope.pluck(RetiredVolume, lambda r: (r.name, r.retired), site=binding_name))
    unwanted = [each for token in retired.keys() & by_token.keys() for each in by_token[token]]
    for uuid, machines in launched.items():
        for machine in (each for each in machines if each.instance_id):
            found = [each for each in by_token.get(machine.token, []) if each.state != "releasing"]
            own = _own_instance(engine, uuid, machine, found)
            unwanted += [each for each in found if own and each is not own]
            _observe(engine, uuid, machine, own)
    kept = _release_each(cloud, unwanted)
    if retired and isinstance(cloud, Tidied):
        with_timeout(CALL_SECONDS, partial(cloud.tidy, retired.keys()))
    for name in volumes:
        if isinstance(cloud, HasVolumes):
            with_timeout(CALL_SECONDS, partial(cloud.volumes().destroy, name))
    now, times = engine.database.clock(), [*retired.values(), *volumes.values()]
    if failures := [each for each in kept if not isinstance(each, StillReleasing)]:
        raise failures[0]
    if not kept and any(time < now - _TOKEN_LIFE for time in times):
        with engine.controller(writes=True) as scope:
            for kind in (RetiredToken, RetiredVolume):
                scope.delete_where(
                    kind, columns(kind).retired < now - _TOKEN_LIFE, site=binding_name
                )
    if any(machine.boot_deadline for machines in launched.values() for machine in machines):
        return now + min(_EVERY, max(_SOON, sum(map(len, launched.values())) / _MACHINES_A_SECOND))
    if not kept and not any(launched.values()) and now - max(times, default=0) > _WATCH_FOR:
        return None  # The next launch here asks for it again.
    return now + min(_EVERY, max(_SOON, (now - max(times, default=0)) / 2))


def _release_each(cloud: Cloud, unwanted: list[Instance]) -> list[GrigriError]:
    """Why some are not gone. One that the cloud keeps does not hold up the others."""
    kept = []
    for instance in unwanted:
        try:
            release(cloud, instance.id, instance.token)
        except GrigriError as error:
            kept.append(error)
    return kept


def _own_instance(
    engine: Engine, uuid: str, machine: Machine, found: list[Instance]
) -> Instance | None:
    """Of two under one token only the first to boot can enrol, so that is the one to keep."""
    own_id = machine.instance_id
    if len(found) > 1:
        with engine.model(uuid, writes=True) as model:
            own_id = instances.keep_booted(model, machine, {i.id: i.addresses for i in found})
    return next((each for each in found if each.id == own_id), None)


def _observe(engine: Engine, uuid: str, machine: Machine, instance: Instance | None) -> None:
    observed = (
        instances.ObservedInstance(*instance_status(instance), instance.addresses)
        if instance
        else None
    )
    if instances.has_changed(machine, observed, engine.database.clock()):
        with engine.controller(writes=True) as scope:
            if scope.exists(Model, uuid=uuid):
                instances.record_observation(scope.model(uuid), machine, observed)
