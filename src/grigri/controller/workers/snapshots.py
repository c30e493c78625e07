"""The jobs that save, restore and delete snapshots. `operations.snapshots.steps` has their steps.

Each call to the cloud is safe to repeat, and a step counts only if the snapshot has not moved on
meanwhile. A creation that fails is given up. A restore that has begun is repeated until it ends.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from grigri.clouds.snapshots import HasSnapshots, Snapshots, check_drift, snapshots_of
from grigri.controller.engine import Engine
from grigri.controller.timeouts import CALL_SECONDS, LAUNCH_SECONDS, with_timeout
from grigri.controller.workers.failures import cause_of
from grigri.controller.workers.instance_poller import poll_soon
from grigri.domain.errors import Interrupted
from grigri.operations.scope import ModelScope
from grigri.operations.snapshots import rows, steps
from grigri.operations.snapshots.contents import contents_of
from grigri.store import model_rows
from grigri.store.migrations import HEAD
from grigri.store.records.controller import CloudBinding
from grigri.store.records.snapshots import FREEZING, Contents, Snapshot, SnapshotPiece
from grigri.store.sealing import key_of


def advance_snapshot(engine: Engine, uuid: str, subject: str) -> float | None:
    """A job: create or restore a snapshot. No other job of its model runs until that thaws."""
    while True:
        with engine.model(uuid) as model:
            snapshot = model.get(Snapshot, subject)
            if snapshot is None or snapshot.step not in FREEZING:
                return None
            present, spec = contents_of(model), model.one(CloudBinding, snapshot.site).spec
        deadline = snapshot.created + steps.DRAIN_SECONDS
        if snapshot.step == "draining" and snapshot.undrained and model.now < deadline:
            return deadline
        work = _Work(engine, snapshots_of(engine.cloud(spec), spec.name), snapshot, present)
        match snapshot.step:
            case "draining":
                work.commit(steps.end_drain)
            case "saving":
                work.save()
            case "preparing":
                work.prepare_restore()
            case "restoring":
                work.restore()
            case _:
                work.resume()


@dataclass(frozen=True)
class _Work:
    engine: Engine
    disks: Snapshots
    snapshot: Snapshot
    present: Contents  # of the model, as its rows are now

    def commit(self, step: Callable[[ModelScope, Snapshot], object]) -> None:
        with self.engine.model(self.snapshot.model_uuid, writes=True) as model:
            for snapshot in model.find(Snapshot, id=self.snapshot.id, step=self.snapshot.step):
                step(model, snapshot)
                model.raise_revision()

    def save(self) -> None:
        try:
            self._call(self.disks.save)
        except Exception as error:
            self._give_up(error)
        else:
            self.commit(steps.record_saved)

    def prepare_restore(self) -> None:
        """All that can refuse it, while nothing has been changed."""
        try:
            check_drift(with_timeout(CALL_SECONDS, partial(self.disks.drift, self.snapshot.id)))
            self._upgrade_rows()
        except Interrupted:
            raise
        except Exception as error:
            self._give_up(error)
        else:
            self.commit(steps.begin_restore)

    def restore(self) -> None:
        self._call(self.disks.restore)
        self.commit(steps.record_restored)

    def resume(self) -> None:
        if not self.snapshot.is_saved:
            with_timeout(CALL_SECONDS, partial(self.disks.delete, self.snapshot.id))
        with_timeout(CALL_SECONDS, partial(self.disks.resume, self.present.tokens))
        poll_soon(self.engine, self.snapshot.site, hurry=False)  # It ends with the last machine.
        self.commit(steps.record_resumed)

    def _call(self, call: Callable[[str, tuple[str, ...], tuple[str, ...]], object]) -> None:
        present = self.present
        with_timeout(
            LAUNCH_SECONDS, lambda: call(self.snapshot.id, present.tokens, present.volumes)
        )

    def _give_up(self, error: Exception) -> None:
        self.commit(partial(steps.give_up, cause=cause_of(error)))

    def _upgrade_rows(self) -> None:
        snapshot = self.snapshot
        if snapshot.store_format != HEAD:
            with self.engine.controller() as scope:
                saved = list(rows.read_pieces(scope, snapshot))
            key = key_of(self.engine.database.engine.dialect)
            pieces = model_rows.upgraded(snapshot.model_uuid, snapshot.store_format, saved, key)
            self.commit(partial(rows.write_pieces, pieces=pieces))


def tend_disks(engine: Engine, owner: str, subject: str) -> None:
    """A job of the controller's model: measure a new snapshot, or delete one."""
    with engine.controller() as scope:
        if (snapshot := scope.get(Snapshot, subject)) is None:
            return
        spec = scope.one(CloudBinding, snapshot.site).spec
    disks = snapshots_of(engine.cloud(spec), spec.name)
    if snapshot.step == "removing":
        with_timeout(CALL_SECONDS, partial(disks.delete, subject))
        with engine.model(owner, writes=True) as model:
            model.delete(snapshot)
            model.schedule("collect", snapshot.site)
    elif snapshot.is_saved and snapshot.size is None:
        size = with_timeout(LAUNCH_SECONDS, partial(disks.size, subject))
        with engine.model(owner, writes=True) as model:
            pieces = model.pluck(SnapshotPiece, lambda p: p.data, snapshot=subject)
            model.update(snapshot, size=size + sum(map(len, pieces)))
            model.raise_revision()


def collect(engine: Engine, _owner: str, binding: str) -> None:
    """A job: free the space of discarded disks, and list any snapshot that has no record."""
    with engine.controller() as scope:
        record, before = scope.get(CloudBinding, binding), scope.pluck(Snapshot, lambda s: s.id)
    if record and isinstance(cloud := engine.cloud(record.spec), HasSnapshots):
        disks = cloud.snapshots()
        if unknown := set(with_timeout(CALL_SECONDS, disks.ids)).difference(before):
            with engine.controller(writes=True) as scope:
                steps.record_unknown(scope, binding, unknown)
        with_timeout(LAUNCH_SECONDS, disks.collect)
