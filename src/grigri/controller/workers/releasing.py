"""Releasing an instance: ask the cloud, then check that it has gone. There is no other way."""

from functools import partial

from grigri.clouds.protocol import Cloud, Instance, PassingFailure
from grigri.controller.engine import Engine
from grigri.controller.timeouts import CALL_SECONDS, with_timeout
from grigri.operations.machines import manual_hosts
from grigri.retry import polling
from grigri.store.records.machines import Machine

_MOST_FAILURES = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class NotReleased(PassingFailure):
    """The cloud still lists the instance."""

    def __init__(self, instance: Instance) -> None:
        words = instance.message or instance.state
        super().__init__(f"the cloud still has {instance.id}: {words}")
        self.instance = instance


class StillReleasing(NotReleased):
    """The cloud is at work on it, so this is a wait and no failure."""


def release(cloud: Cloud, instance_id: str, token: str | None) -> None:
    """Returns only if the instance is gone."""
    with_timeout(CALL_SECONDS, partial(cloud.release, instance_id, token))
    check_released(cloud, instance_id, token)


def check_released(cloud: Cloud, instance_id: str, token: str | None) -> None:
    for instance in with_timeout(
        CALL_SECONDS, partial(cloud.find, token) if token else cloud.instances
    ):
        if instance.id == instance_id:
            raise (StillReleasing if instance.state == "releasing" else NotReleased)(instance)


def release_and_wait(cloud: Cloud, instance: Instance, seconds: float) -> None:
    """For a caller that is no job, and so cannot come back later."""
    failures = 0
    for _ in polling(seconds, _FIRST_PAUSE, _LONGEST_PAUSE):
        try:
            return release(cloud, instance.id, instance.token)
        except PassingFailure as failure:
            last = failure
        failures += not isinstance(last, StillReleasing)
        if failures == _MOST_FAILURES:
            break
    raise last


def release_host(engine: Engine, uuid: str, machine: Machine) -> None:
    """The last step of a removal, and no part of a release, after which a launch may follow.

    The store keeps the key until the machine has gone, so a repeat after a kill can take it out.
    Only such a repeat counts a refused login as success, so a failure undoes the record of it.
    """
    if manual_hosts.is_host(machine):
        with engine.model(uuid, writes=True) as model:
            spec = manual_hosts.begin_revoking(model, machine)
        try:
            with_timeout(CALL_SECONDS, engine.cloud(spec).clear)
        except Exception:
            with engine.model(uuid, writes=True) as model:
                manual_hosts.set_credential(model, machine, spec.credential)
            raise
