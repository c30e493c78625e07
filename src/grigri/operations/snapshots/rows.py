"""Saving a model's rows, and putting them back as the start of a new history.

The agents go back with their disks, so their journals fit the rows, and nothing is told to them
again. What only ever goes forward stays: access, the model's histories, and most counters.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from grigri.domain.status import CharmStatus
from grigri.operations.scope import ModelScope
from grigri.operations.snapshots.remains import AUTHORIZED_KEYS, remains_of
from grigri.operations.status_history import record_statuses
from grigri.store import model_rows
from grigri.store.migrations import HEAD
from grigri.store.model_rows import Piece
from grigri.store.records.applications import Unit
from grigri.store.records.change_history import ChangeEntry
from grigri.store.records.jobs import Job
from grigri.store.records.logs import LogEntry, StatusEvent
from grigri.store.records.machines import Heartbeat, KeptInstance, Machine, RetiredToken
from grigri.store.records.models import Counter, Model
from grigri.store.records.snapshots import Snapshot, SnapshotBlob, SnapshotPiece
from grigri.store.transaction import Transaction

_HISTORIES = (ChangeEntry, LogEntry, StatusEvent)
_STAYING_FIELDS = ("revision", "frozen", "since", "users", "disabled", "client_keys")


def save_rows(model: ModelScope, snapshot: Snapshot) -> None:
    connection, uuid = model.session.connection, model.record.uuid
    write_pieces(model, snapshot, model_rows.dump(connection, uuid))
    digests = sorted(model_rows.blobs_of(connection, uuid))
    model.insert_all([SnapshotBlob(snapshot.id, digest) for digest in digests])


def write_pieces(store: Transaction, snapshot: Snapshot, pieces: Iterable[Piece]) -> None:
    store.delete_where(SnapshotPiece, snapshot=snapshot.id)
    for number, (source, data) in enumerate(pieces):
        store.insert(SnapshotPiece(snapshot.id, number, source, data))
    store.update(snapshot, store_format=HEAD)


def read_pieces(store: Transaction, snapshot: Snapshot) -> Iterator[Piece]:
    for number in range(store.count(SnapshotPiece, snapshot=snapshot.id)):
        piece = store.one(SnapshotPiece, snapshot.id, number)
        yield piece.source, piece.data


def restore_rows(model: ModelScope, snapshot: Snapshot) -> None:
    before, remains, own_jobs = model.record, remains_of(model), model.find(Job, kind="snapshot")
    machines, workloads = model.find(Machine), model.pluck(Unit, lambda u: (u.name, u.workload))
    # A model that was destroyed has no history but the entry of this request.
    entries = model.find(ChangeEntry) if snapshot.revives else []
    spared = () if snapshot.revives else _HISTORIES
    pieces = read_pieces(model, snapshot)
    model_rows.load(model.session.connection, before.uuid, pieces, spared=spared)
    model.insert_all(entries)
    model.delete_where(Job, kind="snapshot")
    model.insert_all(own_jobs)
    for name, number in remains.counters.items():
        model.put(Counter(name, number))
    _start_history(model, before, remains.authorized_keys)
    _account_for_launches(model, machines)
    model.update_where(Heartbeat, {"time": model.now})
    _log_workloads(model, dict(workloads))


def _start_history(model: ModelScope, before: Model, authorized_keys: str) -> None:
    """A destroyed model's last revision is not known, and the clock is past it."""
    saved = model.record = model.one(Model, before.uuid)
    model.revision = max(model.revision, saved.revision + 1, int(model.now * 1_000_000))
    config = saved.config
    if model.config[AUTHORIZED_KEYS] != authorized_keys:
        config = config | {AUTHORIZED_KEYS: authorized_keys}
    model.change_model(
        **{name: getattr(before, name) for name in _STAYING_FIELDS},
        config=config,
        restored=model.revision,
        snapshot_history=saved.restored,
    )


def _account_for_launches(model: ModelScope, replaced: list[Machine]) -> None:
    """The snapshot's launches are wanted again, and any other is not."""
    tokens = set(filter(None, model.pluck(Machine, lambda m: m.token)))
    for kind in (RetiredToken, KeptInstance):
        model.delete_where(kind, token=tokens)
    for machine in replaced:
        if machine.token and machine.token not in tokens:
            uuid = model.record.uuid
            model.put(RetiredToken(machine.token, machine.site, uuid, machine.id, model.now))


def _log_workloads(model: ModelScope, replaced: dict[str, CharmStatus | None]) -> None:
    """Or the status log, which has not gone back, would end with a status that is gone."""
    changed = [
        (name, replace(status, since=model.now))
        for name, status in model.pluck(Unit, lambda u: (u.name, u.workload))
        if status and status != replaced.get(name)
    ]
    record_statuses(model, "workload", changed)
