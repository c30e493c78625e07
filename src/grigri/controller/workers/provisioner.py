"""The provisioner: launches each machine's one instance, and releases it.

Every step may be interrupted and repeated: it reads the store, then the provider, and commits what
it is about to do before it does it. Any failure becomes that machine's status.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from grigri.clouds.protocol import (
    Cloud,
    DownloadsImages,
    Instance,
    PassingFailure,
    Tidied,
    Zoned,
    ZoneFull,
)
from grigri.controller.engine import Engine
from grigri.controller.timeouts import CALL_SECONDS, LAUNCH_SECONDS, with_timeout
from grigri.controller.workers.failures import cause_of
from grigri.controller.workers.instance_poller import instance_status, poll_soon
from grigri.controller.workers.launch_specs import launch_spec, wish_of
from grigri.controller.workers.releasing import (
    NotReleased,
    StillReleasing,
    check_released,
    release,
    release_host,
)
from grigri.domain.errors import GrigriError, Interrupted, Unavailable
from grigri.domain.variables import defaults_from_environment
from grigri.operations.machines import containers, launches
from grigri.operations.machines.bases import image_server_of
from grigri.operations.machines.manual_hosts import is_set_up_by_client, may_abandon
from grigri.operations.removal.removal import delete_machine
from grigri.operations.scope import ModelScope
from grigri.operations.status_history import set_machine_status
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine, RetiredToken

_POLL_SECONDS = 5.0
_DOWNLOAD_POLL_SECONDS = 1.0

_log = logging.getLogger(__name__)


def provision(engine: Engine, uuid: str, name: str) -> float | None:
    """A job: take one machine a step on. Returns when to look at it again."""
    with engine.model(uuid) as model:
        machine = model.get(Machine, name)
        if machine is None:
            return None
        host = model.one(Machine, machine.parent) if machine.parent else None
        free = machine.life == "dying" and launches.is_free_to_release(model, machine)
        kept = free and launches.keeps_instance(model, machine)
        cleans_itself = free and is_set_up_by_client(model, machine)
        retired = model.pluck(RetiredToken, lambda r: r.token, model_uuid=uuid, machine=name)
        binding, now = model.one(CloudBinding, machine.site), model.now
    work = _Provisioning(
        engine, uuid, name, binding.name, lambda: engine.cloud(binding.spec), list(retired)
    )
    if (free or launches.wants_launch(machine)) and machine.retry_at > now:
        return machine.retry_at
    if free and machine.hosted:
        with engine.model(uuid, writes=True) as model:
            for container in model.find(Machine, id=name):
                containers.ask_to_release(model, container)
        return None
    if kept:
        with engine.model(uuid, writes=True) as model:
            delete_machine(model, machine)  # Its token is not retired, so it is not released.
        return None
    if cleans_itself:
        with engine.model(uuid, writes=True) as model:
            launches.record_release(model, model.one(Machine, name))
        return None
    if free:
        return work.release(machine)
    if launches.runs_unrecorded(machine):
        return work.look_up(machine)
    if launches.wants_launch(machine):
        if host and not host.up:
            work.commit(lambda model, machine: launches.wait_for_host(model, machine, host))
            return None
        if machine.hosted:
            work.commit(containers.ask_to_launch)
            return None
        return work.launch(machine, host)
    if machine.boot_deadline is not None and machine.boot_deadline <= now:
        work.commit(launches.record_boot_timeout)
        return None
    return machine.boot_deadline


@dataclass(frozen=True)
class _Provisioning:
    engine: Engine
    uuid: str
    name: str
    cloud_binding: str
    cloud: Callable[[], Cloud]
    retired_tokens: list[str]

    def commit(self, step: Callable[[ModelScope, Machine], object]) -> Machine:
        """Apply a step to the machine as it is now, unless a user has since removed it."""
        with self.engine.model(self.uuid, writes=True) as model:
            machine = model.one(Machine, self.name)
            if machine.life == "alive":
                step(model, machine)
            return model.one(Machine, self.name)

    def commit_unless_booted(self, step: Callable[[ModelScope, Machine], object]) -> Machine:
        """For a step that may give up the token, under which an agent may just have started."""
        return self.commit(lambda model, machine: machine.hostname or step(model, machine))

    def look_up(self, machine: Machine) -> float | None:
        if found := _find(self.cloud(), machine.token):
            return self._adopt(found[0])
        if not machine.up:  # It was down before the listing, which cannot lag so far.
            self.commit(launches.record_unlisted)
        return self.engine.database.clock() + _POLL_SECONDS

    def launch(self, machine: Machine, host: Machine | None) -> float | None:
        counted = False
        zones: Sequence[str] = ()
        try:
            cloud = self.cloud()
            if progress := self._download_image(cloud, machine):
                self.commit(partial(launches.wait_for_image, progress=progress))
                return self.engine.database.clock() + _DOWNLOAD_POLL_SECONDS
            # Never hold two at once: first let go of what earlier launches left.
            self._release_all(cloud, self.retired_tokens)
            held = _find(cloud, machine.token)
            found = next((each for each in held if each.state != "releasing"), None)
            if found is None or found.state == "incomplete":
                # What the last attempt left incomplete gets one more, to be finished.
                if machine.attempts >= launches.MAX_ATTEMPTS + (found is not None):
                    raise PassingFailure("the controller stopped during the launch")
                # A launch that may yet land must not share its token, unless that is safe.
                keep = found is not None or cloud.idempotent
                zones = self._zones(cloud, machine)
                begin = partial(launches.begin_attempt, keep_token=keep, zones=zones)
                machine = self.commit_unless_booted(begin)
                if not launches.wants_launch(machine):
                    return 0
                counted = True
                poll_soon(
                    self.engine, self.cloud_binding, hurry=False
                )  # first, as a crash may follow
                spec = launch_spec(self.engine, self.uuid, machine, host)
                found = with_timeout(LAUNCH_SECONDS, partial(cloud.launch, spec))
        except Interrupted:
            raise  # The store's failure is not the machine's.
        except StillReleasing as slow:
            self.commit(partial(launches.wait_for_release, progress=slow.instance.message))
            return self.engine.database.clock() + _POLL_SECONDS
        except ZoneFull as full:
            step = partial(launches.record_full_zone, zones=zones, cause=cause_of(full))
            return self._after_failure(self.commit_unless_booted(step))
        except Exception as error:
            return self._failed(error, counted)
        return self._adopt(found)

    def _download_image(self, cloud: Cloud, machine: Machine) -> str | None:
        if not isinstance(cloud, DownloadsImages):
            return None
        mirror = defaults_from_environment().get("image-metadata-url", "")
        with self.engine.model(self.uuid) as model:
            server = image_server_of(model, mirror)
        return server and cloud.download_image(machine.base, server, f"{self.uuid} {self.name}")

    def _zones(self, cloud: Cloud, machine: Machine) -> Sequence[str]:
        if machine.parent or not isinstance(cloud, Zoned):
            return ()
        with self.engine.model(self.uuid) as model:
            wish = wish_of(model, machine)
        return with_timeout(CALL_SECONDS, partial(cloud.zones, wish))

    def _adopt(self, instance: Instance) -> float | None:
        machine = self.commit(
            lambda model, machine: launches.record_instance(
                model,
                machine,
                instance.id,
                instance.addresses,
                instance.hardware,
                instance_status(instance),
            )
        )
        if instance.state != "running" or not instance.addresses or machine.attempts > 1:
            poll_soon(self.engine, self.cloud_binding)
        return machine.boot_deadline

    def _failed(self, error: Exception, counted: bool) -> float | None:
        cause = cause_of(error)

        def record(model: ModelScope, machine: Machine) -> None:
            if not isinstance(error, PassingFailure | Unavailable):
                launches.record_failure(model, machine, cause)
                return
            if not counted:
                machine = model.update(machine, attempts=machine.attempts + 1)
            launches.record_transient_failure(model, machine, cause)

        return self._after_failure(self.commit_unless_booted(record))

    def _after_failure(self, machine: Machine) -> float | None:
        poll_soon(self.engine, self.cloud_binding)
        unfinished = launches.wants_launch(machine) or launches.runs_unrecorded(machine)
        return machine.retry_at if unfinished else None

    def release(self, machine: Machine) -> float | None:
        try:
            tokens = self.retired_tokens + ([machine.token] if machine.token else [])
            if machine.instance_id:
                # A release that the cloud began and then dropped must count as a failure.
                step = check_released if launches.is_being_released(machine) else release
                step(self.cloud(), machine.instance_id, machine.token)
            if tokens:
                self._release_all(self.cloud(), tokens)
        except StillReleasing as slow:
            with self.engine.model(self.uuid, writes=True) as model:
                machine = model.one(Machine, self.name)
                return launches.record_releasing(model, machine, slow.instance.message).retry_at
        except Exception as error:
            # As a writer, for a node that was expelled meanwhile may find the machine gone.
            with self.engine.model(self.uuid, writes=True) as model:
                machine = model.one(Machine, self.name)
            if not may_abandon(machine):
                return self._not_released(error)
        try:
            release_host(self.engine, self.uuid, machine)
        except Interrupted:
            raise
        except Exception as error:
            if not may_abandon(machine):
                return self._not_released(error)
            self._abandon_host(error)
        if machine.token and (not machine.instance_id or isinstance(self.cloud(), Tidied)):
            poll_soon(self.engine, self.cloud_binding)
        with self.engine.model(self.uuid, writes=True) as model:
            launches.record_release(model, model.one(Machine, self.name))
        return None

    def _not_released(self, error: Exception) -> float:
        kept = instance_status(error.instance) if isinstance(error, NotReleased) else None
        with self.engine.model(self.uuid, writes=True) as model:
            machine = model.one(Machine, self.name)
            return launches.record_release_failure(model, machine, cause_of(error), kept).retry_at

    def _abandon_host(self, error: Exception) -> None:
        """The status log outlasts the machine, and the controller's log outlasts the model."""
        reason = f"its host is left as it is: {cause_of(error)}"
        _log.warning("machine %s of model %s is removed, and %s", self.name, self.uuid, reason)
        with self.engine.model(self.uuid, writes=True) as model:
            set_machine_status(model, model.one(Machine, self.name), "stopped", reason)

    def _release_all(self, cloud: Cloud, tokens: list[str]) -> None:
        """Each gets its turn. A failure is raised ahead of a release that is only slow."""
        kept: list[GrigriError] = []
        for token in tokens:
            for instance in _find(cloud, token):
                try:
                    release(cloud, instance.id, token)
                except GrigriError as error:
                    kept.append(error)
        if kept:
            raise min(kept, key=lambda error: isinstance(error, StillReleasing))


def _find(cloud: Cloud, token: str | None) -> list[Instance]:
    return with_timeout(CALL_SECONDS, partial(cloud.find, token)) if token else []
