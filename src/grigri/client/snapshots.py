"""Creating, listing, restoring and removing snapshots of local models.

A client that has a model means that model's snapshots, even once it has been destroyed. One that
has none means those of any model.
"""

import copy
import time

from grigri.client.api import Client
from grigri.client.notices import notices
from grigri.client.waiting import follow, wait
from grigri.wire.model_snapshots import (
    AwaitSnapshot,
    CreateSnapshot,
    ListSnapshots,
    RemoveSnapshot,
    RestoreSnapshot,
    SnapshotChange,
    SnapshotInfo,
)


def create_snapshot(client: Client, name: str, *, timeout: float = 300) -> None:
    """Wait for the model to settle, save it, and return when it has settled again."""
    deadline = time.monotonic() + timeout
    wait(client, timeout=timeout)
    _await_job(client, client.call(CreateSnapshot(name)), deadline)
    wait(client, timeout=_left(deadline))


def list_snapshots(client: Client) -> list[SnapshotInfo]:
    """Oldest first."""
    return client.call(ListSnapshots(client.model))


def restore_snapshot(client: Client, name: str, *, timeout: float = 300) -> Client:
    """Return a client for the model, which shares this one's connection, once that has settled."""
    deadline = time.monotonic() + timeout
    change = client.call(RestoreSnapshot(name, client.model))
    _await_job(client, change, deadline)
    if client.uses_files:
        client.files.add_model(client.controller, change.model, change.model_uuid)
    restored = copy.copy(client)
    restored.model = change.model
    wait(restored, timeout=_left(deadline))
    return restored


def remove_snapshot(client: Client, name: str, *, timeout: float = 300) -> None:
    deadline = time.monotonic() + timeout
    _await_job(client, client.call(RemoveSnapshot(name, client.model)), deadline)


def _await_job(client: Client, change: SnapshotChange, deadline: float) -> None:
    for warning in change.warnings:
        notices.warn(warning)
    follow(lambda seconds: client.call(AwaitSnapshot(change.id, seconds)), _left(deadline))


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0)
