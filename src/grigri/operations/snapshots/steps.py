"""A snapshot's steps: each state change that its job commits between two calls to the cloud.

    a creation:  draining → saving → resuming → ready
    a restore:   ready → preparing → restoring → resuming → ready

The model is frozen until the last of these. A creation stores the rows once no agent runs anything,
and then has the disks saved. A restore replaces the rows once the disks are back. Work that is
given up goes straight to `resuming`, and leaves the model as it was.
"""

from grigri.domain.times import rfc3339
from grigri.operations.change_history.entries import add_entry
from grigri.operations.dry_run.lines import Line
from grigri.operations.machines.power import await_boot
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.operations.snapshots.contents import added_since, contents_of
from grigri.operations.snapshots.freezing import require_thawed, thaw
from grigri.operations.snapshots.rows import restore_rows, save_rows
from grigri.operations.status.settling import unfinished_work
from grigri.store.model import ModelTransaction
from grigri.store.records.controller import CloudBinding
from grigri.store.records.jobs import JobKind
from grigri.store.records.machines import Machine, RetiredToken
from grigri.store.records.models import Model
from grigri.store.records.snapshots import FREEZING, Contents, Snapshot, SnapshotBlob, SnapshotPiece
from grigri.store.records.storage import RetiredVolume
from grigri.store.transaction import Transaction

DRAIN_SECONDS = 60.0
# Deleting what a restore has discarded would slow the boots down.
_COLLECT_AFTER = 5.0


def end_drain(model: ModelScope, snapshot: Snapshot) -> None:
    """Every agent has stopped, or the time for that is up."""
    if snapshot.undrained:
        machines = ", ".join(snapshot.undrained)
        cause = f"the agent of machine {machines} did not come to rest in {DRAIN_SECONDS:g}s"
        give_up(model, snapshot, cause)
    elif work := unfinished_work(model):
        give_up(model, snapshot, f"the model did not stay settled: {'; '.join(work)}")
    else:
        save_rows(model, snapshot)
        model.update(snapshot, step="saving")


def record_saved(model: ModelScope, snapshot: Snapshot) -> None:
    model.update(snapshot, step="resuming", is_saved=True)
    _await_boots(model)


def begin_restore(model: ModelScope, snapshot: Snapshot) -> None:
    """From here on there is no way back."""
    model.delete_where(RetiredVolume, name=snapshot.contents.volumes)
    model.update(snapshot, step="restoring")


def record_restored(model: ModelScope, snapshot: Snapshot) -> None:
    lines = [
        Line(f"restore snapshot {snapshot.name} of {rfc3339(snapshot.created)}"),
        *(Line(f"remove {each}") for each in added_since(model, snapshot.contents)),
    ]
    restore_rows(model, snapshot)
    add_entry(model, snapshot.restorer, "restore-snapshot", lines)
    model.update(snapshot, step="resuming", revives=False)
    _await_boots(model)


def _await_boots(model: ModelScope) -> None:
    """Their heartbeats stand, and so do their units' leases."""
    for machine in model.find(Machine, power="on"):
        await_boot(model, machine)


def give_up(store: Transaction, snapshot: Snapshot, cause: str) -> None:
    store.update(snapshot, step="resuming", failure=cause)


def record_resumed(model: ModelScope, snapshot: Snapshot) -> None:
    thaw(model)
    if snapshot.revives:  # Its restore was given up.
        model.delete_model()
    model.update(snapshot, step="ready" if snapshot.is_saved else "failed", revives=False)
    if not snapshot.is_saved:
        for kind in (SnapshotPiece, SnapshotBlob):
            model.delete_where(kind, snapshot=snapshot.id)
    elif snapshot.size is None:
        schedule_for_controller(model, "snapshot-disks", snapshot.id)
    schedule_for_controller(model, "collect", snapshot.site, after=_COLLECT_AFTER)


def schedule_for_controller(
    store: Transaction, kind: JobKind, subject: str, after: float = 0
) -> None:
    """In the controller's model, as the snapshot's own may go at any time."""
    for uuid in store.pluck(Model, lambda m: m.uuid, name=CONTROLLER_MODEL):
        ModelTransaction(store.session, uuid).schedule(kind, subject, at=store.now + after)


def yield_to_destruction(model: ModelScope, *, force: bool) -> None:
    """Force is the way out of a step that its cloud keeps failing."""
    if not force:
        require_thawed(model.record)
    elif model.record.frozen:
        thaw(model)
        for snapshot in model.find(Snapshot, model_uuid=model.record.uuid, step=FREEZING):
            if snapshot.step == "restoring":
                _retire_half_restored(model, snapshot)
            step = "ready" if snapshot.is_saved else "removing"
            model.update(snapshot, step=step, failure="the model was destroyed", revives=False)
            schedule_for_controller(model, "snapshot-disks", snapshot.id)


def _retire_half_restored(model: ModelScope, snapshot: Snapshot) -> None:
    """The cloud may have brought back instances and volumes that none of the model's rows name."""
    saved, present = snapshot.contents, contents_of(model)
    for token in set(saved.tokens).difference(present.tokens):
        known = model.get(RetiredToken, token)
        machine = known.machine if known else ""
        model.put(RetiredToken(token, snapshot.site, snapshot.model_uuid, machine, model.now))
    for name in set(saved.volumes).difference(present.volumes):
        model.put(RetiredVolume(name, snapshot.site, model.now))
    schedule_for_controller(model, "survey", snapshot.site)


def reconcile_with_backup(store: Transaction) -> None:
    """The store has gone back to a backup, and the disks have not.

    Work that was under way is not done again, to disks that have lived on since. Nor is an instance
    released that a later restore of a snapshot may have brought back.
    """
    for snapshot in store.find(Snapshot):
        if snapshot.step in FREEZING and snapshot.step != "resuming":
            give_up(store, snapshot, "the controller was restored from a backup")
        store.delete_where(RetiredToken, token=snapshot.contents.tokens)
    for site, spec in store.pluck(CloudBinding, lambda c: (c.name, c.spec)):
        if spec.type == "local":
            schedule_for_controller(store, "collect", site)


def record_unknown(scope: ControllerScope, site: str, ids: set[str]) -> None:
    """Disks that were saved after the backup that the store is from. A user may remove them."""
    for each in ids.difference(scope.pluck(Snapshot, lambda s: s.id)):
        unknown = Snapshot(
            id=each,
            name=each,
            model_uuid="",
            owner="",
            model_name="",
            site=site,
            created=scope.now,
            creator="",
            step="failed",
            contents=Contents(),
            failure="its records are not in the backup that the controller was restored from",
        )
        scope.insert(unknown)
