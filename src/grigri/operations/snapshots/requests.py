"""The requests that create, restore and remove a snapshot. Each commits its intent, for a job."""

import re
import uuid
from collections.abc import Iterator
from dataclasses import replace

from grigri.domain.command_sets import CommandSet
from grigri.domain.errors import Conflict, Invalid, Unsupported, failing_to, quoted
from grigri.domain.names import MAX_NAME_LENGTH
from grigri.operations.change_history.entries import add_entry
from grigri.operations.controller.cloud_bindings import require_cloud
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.dry_run.lines import Line
from grigri.operations.models.disabled_commands import require_enabled
from grigri.operations.models.models import CONTROLLER_MODEL, require_alive
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope, lacks_access
from grigri.operations.snapshots.contents import added_since, contents_of, require_self_contained
from grigri.operations.snapshots.freezing import freeze, require_thawed
from grigri.operations.snapshots.lookup import find_snapshot
from grigri.operations.snapshots.remains import AUTHORIZED_KEYS, level_in
from grigri.operations.snapshots.steps import schedule_for_controller
from grigri.operations.status.settling import unfinished_work
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.store.records.models import Counter, Model
from grigri.store.records.snapshots import FREEZING, Snapshot
from grigri.wire.model_snapshots import (
    AWAIT_SETTLED,
    CreateSnapshot,
    RemoveSnapshot,
    RestoreSnapshot,
    SnapshotChange,
)

MAX_PER_MODEL = 100
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


@route(access="admin", writes=True)
def create_snapshot(model: ModelScope, request: CreateSnapshot) -> SnapshotChange:
    if len(request.name) > MAX_NAME_LENGTH or not _NAME.fullmatch(request.name):
        raise Invalid(
            f"invalid snapshot name {quoted(request.name)}",
            cure=f"use up to {MAX_NAME_LENGTH} letters, digits, dots, hyphens and underscores, "
            "and start with a letter or a digit",
        )
    record, contents = model.record, contents_of(model)
    with failing_to(f'create snapshot "{request.name}"'):
        if record.name == CONTROLLER_MODEL:
            raise Unsupported(
                "this is the controller's own model", cure="run 'grigri create-backup'"
            )
        require_alive(model)
        _make_room(model, request.name)
        require_self_contained(model)
        if work := unfinished_work(model):
            cause = f"the model has not settled: {'; '.join(work)}"
            raise Conflict(cause, cure=AWAIT_SETTLED)
        model.context.check_snapshot(model.cloud_binding.spec, contents.tokens, contents.volumes)
    snapshot = Snapshot(
        id=str(uuid.uuid4()),
        name=request.name,
        model_uuid=record.uuid,
        owner=record.owner,
        model_name=record.name,
        site=record.site,
        created=model.now,
        creator=model.context.user,
        step="draining",
        contents=contents,
        undrained=tuple(model.pluck(Machine, lambda m: m.id, up=True)),
    )
    freeze(model, model.insert(snapshot), f"creating snapshot {snapshot.name}")
    return _change(snapshot)


def _make_room(model: ModelScope, name: str) -> None:
    """One that has failed holds nothing, and has been on show until now."""
    record = model.record
    model.delete_where(Snapshot, owner=record.owner, model_name=record.name, step="failed")
    names = model.pluck(Snapshot, lambda s: s.name, owner=record.owner, model_name=record.name)
    if name in names:
        cure = f"choose another name, or run 'grigri remove-snapshot {name}' first"
        raise Conflict("it already exists", cure=cure)
    if len(names) >= MAX_PER_MODEL:
        cure = "remove some with 'grigri remove-snapshot'"
        raise Conflict(f"the model is at its limit of {MAX_PER_MODEL} snapshots", cure=cure)


@route(access="login", writes=True, dry_run=True)
def restore_snapshot(scope: ControllerScope, request: RestoreSnapshot) -> SnapshotChange:
    snapshot, model = _take(scope, request, "destroy-model")
    with failing_to(f'restore snapshot "{snapshot.name}"'):
        if snapshot.step in ("preparing", "restoring"):  # Its client may have been killed.
            return _change(snapshot)
        if model:
            require_thawed(model.record)
            require_alive(model)
            require_self_contained(model)
        if snapshot.step != "ready":
            raise Conflict(snapshot.failure or "it is being removed")
        cloud = scope.one(CloudBinding, snapshot.site).spec
        warnings = scope.context.snapshot_drift(cloud, snapshot.id)
        revives = model is None
        model = model or _revive(scope, snapshot, cloud.name)
    notes = [f"will remove {each}, added since" for each in added_since(model, snapshot.contents)]
    restorer = scope.context.user
    scope.update(snapshot, step="preparing", failure="", restorer=restorer, revives=revives)
    freeze(model, snapshot, f"restoring snapshot {snapshot.name}")
    return replace(_change(snapshot), notes=tuple(notes), warnings=tuple(warnings))


def _revive(scope: ControllerScope, snapshot: Snapshot, cloud: str) -> ModelScope:
    """An empty model, which holds the name and the job until the rows are back."""
    require_cloud(scope, cloud, "add-model")
    if scope.exists(Model, owner=snapshot.owner, name=snapshot.model_name):
        raise Conflict(
            f'its model was destroyed, and another now has the name "{snapshot.model_full_name}"',
            cure="destroy that one first, if its data can go",
        )
    if scope.exists(Model, name=CONTROLLER_MODEL, life="dying"):
        raise Conflict("the controller is being destroyed")
    remains, names = snapshot.remains, (snapshot.model_uuid, snapshot.model_name, snapshot.owner)
    config = {AUTHORIZED_KEYS: remains.authorized_keys}
    scope.insert(Model(*names, snapshot.site, scope.now, config, users=remains.users))
    model = scope.model(snapshot.model_uuid)
    model.insert_all([Counter(name, number) for name, number in remains.counters.items()])
    return model


@route(access="login", writes=True, dry_run=True)
def remove_snapshot(scope: ControllerScope, request: RemoveSnapshot) -> SnapshotChange:
    snapshot, model = _take(scope, request, "remove-object")
    if model and snapshot.step in FREEZING:
        require_thawed(model.record)
    if model and snapshot.step != "removing":
        lines = [Line(f"remove snapshot {snapshot.name}")]
        add_entry(model, scope.context.user, request.route(), lines)
    scope.update(snapshot, step="removing", failure="")
    schedule_for_controller(scope, "snapshot-disks", snapshot.id)
    return _change(snapshot)


def _take(
    scope: ControllerScope, request: RestoreSnapshot | RemoveSnapshot, commands: CommandSet
) -> tuple[Snapshot, ModelScope | None]:
    """Lock the snapshot and, if that still exists, its model, for a caller who may change them."""
    snapshot = find_snapshot(scope, request)
    model = None
    if scope.exists(Model, uuid=snapshot.model_uuid):
        model = scope.model(snapshot.model_uuid)
        require_enabled(model.record, commands)
    if level_in(scope, snapshot) != "admin":
        raise lacks_access("admin", f'model "{snapshot.model_full_name}"')
    scope.lock(Snapshot, snapshot.id)
    return find_snapshot(scope, request), model


def _change(snapshot: Snapshot) -> SnapshotChange:
    return SnapshotChange((), (), snapshot.id, snapshot.model_full_name, snapshot.model_uuid)


@formatter(Snapshot, "step")
def format_snapshot(scope: ControllerScope, old: Snapshot | None, new: Snapshot) -> Iterator[str]:
    if old is None:
        yield f"create snapshot {new.name}"
    elif new.step == "removing":
        yield f"remove snapshot {new.name}"
    elif new.step == "preparing":
        yield f"restore snapshot {new.name} of model {new.model_full_name}"
        added = added_since(scope.model(new.model_uuid), new.contents)
        yield from (f"remove {each}" for each in added)
