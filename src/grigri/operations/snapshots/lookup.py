"""Finding, listing and following snapshots. A caller sees those of the models that they may."""

from collections.abc import Iterable

from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.operations.job_failures import JobFailure
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, KeepWaiting
from grigri.operations.snapshots.remains import level_in
from grigri.store.records.jobs import Job
from grigri.store.records.models import Model
from grigri.store.records.snapshots import FREEZING, Snapshot, SnapshotStep
from grigri.wire.model_snapshots import (
    AwaitSnapshot,
    ListSnapshots,
    RemoveSnapshot,
    RestoreSnapshot,
    SnapshotInfo,
    SnapshotState,
)
from grigri.wire.status import Progress

_DOING: dict[SnapshotStep, str] = {
    "draining": "letting the agents come to rest",
    "saving": "saving the disks",
    "preparing": "checking that it can be restored",
    "restoring": "restoring the disks",
    "resuming": "starting the machines",
    "removing": "deleting the disks",
}


def find_snapshot(scope: ControllerScope, request: RestoreSnapshot | RemoveSnapshot) -> Snapshot:
    named = _of_model(scope, _visible(scope, name=request.name), request.model)
    preferred = _of_model(scope, named, request.preferred_model)
    found = preferred or named
    if not found:
        where = f" in model {quoted(request.model)}" * bool(request.model)
        cure = "run 'grigri snapshots' to list them"
        raise NotFound(f"snapshot {quoted(request.name)} not found{where}", cure=cure)
    if found[1:]:
        models = ", ".join(sorted(each.model_full_name for each in found))
        cause = f"the models {models} each have a snapshot {quoted(request.name)}"
        raise Invalid(cause, cure="name one with -m")
    (snapshot,) = found
    if not (preferred or request.model) and scope.exists(Model, uuid=snapshot.model_uuid):
        other = snapshot.model_full_name  # Nobody has named it, and its data would be lost.
        raise NotFound(
            f"snapshot {quoted(request.name)} not found in model {quoted(request.preferred_model)}",
            cure=f"add '-m {other}' if you mean that model's",
        )
    return snapshot


def _visible(scope: ControllerScope, **filters: str) -> list[Snapshot]:
    found = scope.find(Snapshot, order=(), limit=None, **filters)
    return [each for each in found if level_in(scope, each)]


def _of_model(scope: ControllerScope, snapshots: Iterable[Snapshot], model: str) -> list[Snapshot]:
    """`model` is a UUID, or a name that may have passed to another model since."""
    full_name = model if "/" in model else f"{scope.context.user}/{model}"
    return [s for s in snapshots if model in ("", s.model_uuid) or full_name == s.model_full_name]


@route(access="login", writes=False)
def list_snapshots(scope: ControllerScope, request: ListSnapshots) -> list[SnapshotInfo]:
    found = _of_model(scope, _visible(scope), request.model)
    if request.model and not found:
        scope.visible_model(request.model.replace("/", ":"))  # A mistyped name is no empty list.
    return [_describe(scope, each) for each in sorted(found, key=lambda s: (s.created, s.name))]


def _describe(scope: ControllerScope, snapshot: Snapshot) -> SnapshotInfo:
    progress = _progress(scope, snapshot)
    return SnapshotInfo(
        name=snapshot.name,
        model=snapshot.model_full_name if snapshot.owner else "",
        model_uuid=snapshot.model_uuid,
        model_exists=scope.exists(Model, uuid=snapshot.model_uuid),
        created=snapshot.created,
        creator=snapshot.creator,
        state=_state(snapshot),
        message="; ".join(progress.failures or progress.pending),
        size_bytes=snapshot.size or 0,
        machine_count=len(snapshot.contents.machines),
        unit_count=snapshot.contents.units,
    )


def _state(snapshot: Snapshot) -> SnapshotState:
    match snapshot.step:
        case "ready" | "removing" | "failed" as step:
            return step
        case _:
            return "restoring" if snapshot.restorer else "creating"


@route(access="login", writes=False)
def await_snapshot(
    scope: ControllerScope, request: AwaitSnapshot
) -> Progress | KeepWaiting[Progress]:
    for snapshot in _visible(scope, id=request.id):
        progress = _progress(scope, snapshot)
        return progress if progress.failures or not progress.pending else KeepWaiting(progress)
    return Progress(0)


def _progress(scope: ControllerScope, snapshot: Snapshot) -> Progress:
    if snapshot.step in ("ready", "failed") and snapshot.failure:
        return Progress(0, failures=(snapshot.failure,))
    if (job := _job_of(scope, snapshot)) and job.attempts and job.due > scope.now:
        return Progress(0, failures=(f"{JobFailure(job, scope.now).message}; it is tried again",))
    is_measuring = snapshot.step == "ready" and snapshot.size is None
    doing = "measuring its size" if is_measuring else _DOING.get(snapshot.step)
    return Progress(0, pending=(f"snapshot {snapshot.name}: {doing}",) if doing else ())


def _job_of(scope: ControllerScope, snapshot: Snapshot) -> Job | None:
    if snapshot.step in FREEZING:
        return scope.model(snapshot.model_uuid).get(Job, "snapshot", snapshot.id)
    for uuid in scope.pluck(Model, lambda m: m.uuid, name=CONTROLLER_MODEL):
        return scope.model(uuid).get(Job, "snapshot-disks", snapshot.id)
    return None
