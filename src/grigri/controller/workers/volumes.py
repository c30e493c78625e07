"""The storage provisioner: creates, attaches and releases a provider's volumes.

Intent is stored before the provider is called, and a record is deleted only after its volume. So a
step may be interrupted and repeated. Any failure becomes that storage's status.
"""

from collections.abc import Callable
from functools import partial

from grigri.clouds.protocol import HasVolumes, PassingFailure, PermanentFailure, Volumes, VolumeSpec
from grigri.controller.engine import Engine
from grigri.controller.timeouts import CALL_SECONDS, with_timeout
from grigri.controller.workers.failures import cause_of
from grigri.controller.workers.instance_poller import poll_soon
from grigri.domain.storage import staging_point
from grigri.operations.models.logs import write_log
from grigri.operations.removal.removal import delete_model_if_done
from grigri.operations.scope import ModelScope
from grigri.operations.storage import instances
from grigri.operations.storage.views import volume_name
from grigri.store.records.machines import Machine
from grigri.store.records.storage import RetiredVolume, Storage

_AWAIT_LAUNCH_SECONDS = 2.0


def reconcile_volume(engine: Engine, uuid: str, storage: str) -> float | None:
    """A job: take one storage a step on. Each change to it asks for the job again."""
    with engine.model(uuid, writes=True) as model:
        before = model.get(Storage, storage)
        if before is None or (before.failed and not 0 < before.retry_at <= model.now):
            return (before and before.retry_at) or None
        if before.failed:
            before = instances.update(model, before, failed=False)
        machine = model.one(Machine, before.machine) if before.machine else None
        if before.plug == "going-in" and machine and not machine.instance_id:
            # Its agent can ask before the launch's reply is on record.
            return model.now + _AWAIT_LAUNCH_SECONDS
        step, binding = _due_step(model, before, machine), model.cloud_binding
        if is_making := step is not None and before.plug == "going-in":
            model.update(before, unanswered=before.unanswered + 1)
    if step is None:
        return None
    try:
        cloud = engine.cloud(binding.spec)
        if not isinstance(cloud, HasVolumes):
            raise PermanentFailure(f"the cloud {binding.spec.name} has no volumes")
        result: str | Exception = with_timeout(CALL_SECONDS, partial(step, cloud.volumes())) or ""
    except Exception as error:
        result = error
    if before.unanswered and before.fate == "destroy":
        poll_soon(engine, binding.name)
    with engine.model(uuid, writes=True) as model:
        now = model.one(Storage, storage)
        if is_making and isinstance(result, str):
            now = model.update(now, unanswered=now.unanswered - 1)
        if (now.plug, now.machine) == (before.plug, before.machine):
            _record(model, now, result)
    return None


def _due_step(
    model: ModelScope, storage: Storage, machine: Machine | None
) -> Callable[[Volumes], str | None] | None:
    if not storage.is_volume:
        return None
    name = volume_name(model, storage)
    instance = (machine and machine.instance_id) or ""
    if storage.plug == "going-in":
        path, token = staging_point(storage.id), (machine and machine.token) or ""
        spec = VolumeSpec(name, storage.size_mib, path, storage.pool.attributes, token)
        return lambda volumes: volumes.attach(spec, instance)
    if storage.plug == "going-out":
        return lambda volumes: volumes.detach(name, instance) if instance else None
    if storage.unit or storage.fate == "keep":
        return None
    if storage.fate == "destroy":
        return lambda volumes: volumes.destroy(name)
    return lambda volumes: volumes.disown(name)


def _record(model: ModelScope, storage: Storage, result: str | Exception) -> None:
    if isinstance(result, Exception):
        cause = cause_of(result)
        write_log(model, "ERROR", "storage", f"the volume of {storage.id} failed: {cause}")
        instances.fail(model, storage, cause, transient=isinstance(result, PassingFailure))
    elif storage.plug == "going-in":
        write_log(model, "INFO", "storage", f"attached {storage.id} to machine {storage.machine}")
        state = "attaching", f"waiting for the agent of {storage.unit}"
        instances.change(model, storage, state, plug="in", device=result)
    elif storage.plug == "going-out":
        write_log(model, "INFO", "storage", f"detached the volume of {storage.id}")
        instances.record_detached(model, storage)
    else:
        if storage.unanswered and storage.fate == "destroy":
            model.insert(RetiredVolume(volume_name(model, storage), model.record.site, model.now))
        done = "destroyed" if storage.fate == "destroy" else "released"
        write_log(model, "INFO", "storage", f"{done} the volume of {storage.id}")
        model.delete(storage)
        delete_model_if_done(model)
