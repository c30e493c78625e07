"""Creating, listing, restoring and removing snapshots of local models.

A client that has a model means that model's snapshots, even once it has been destroyed. One that
has none means those of any model. A `timeout` is for each wait, not for all.
"""

import copy

from grigri.client.api import Client
from grigri.client.notices import notices
from grigri.client.waiting import Failed, TimedOut, follow, wait
from grigri.domain.errors import Conflict, failing_to, quoted
from grigri.wire.model_snapshots import (
    AWAIT_SETTLED,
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
    action = f"create snapshot {quoted(name)}"
    try:
        change = client.call(CreateSnapshot(name))
    except Conflict as refusal:
        if refusal.cure != AWAIT_SETTLED:
            raise
        with failing_to(action):
            wait(client, timeout=timeout)
        change = client.call(CreateSnapshot(name))
    with failing_to(action):
        await_job(client, change, timeout)
    _await_model(client, "the snapshot was created", timeout)


def list_snapshots(client: Client) -> list[SnapshotInfo]:
    """Oldest first."""
    return client.call(ListSnapshots(client.model))


def restore_snapshot(client: Client, name: str, *, timeout: float = 300) -> Client:
    """Return a client for the model, which shares this one's connection, once that has settled."""
    change = client.call(RestoreSnapshot(name, client.model))
    for warning in change.warnings:
        notices.warn(warning)
    return await_restore(client, change, timeout)


def remove_snapshot(client: Client, name: str, *, timeout: float = 300) -> None:
    await_job(client, client.call(RemoveSnapshot(name, client.model)), timeout)


def await_restore(client: Client, change: SnapshotChange, timeout: float) -> Client:
    with failing_to(f"restore model {quoted(change.model)}"):
        await_job(client, change, timeout)
    if client.uses_files:
        client.files.add_model(client.controller, change.model, change.model_uuid)
    restored = copy.copy(client)
    restored.model = change.model
    _await_model(restored, "the snapshot was restored", timeout)
    return restored


def await_job(client: Client, change: SnapshotChange, timeout: float) -> None:
    try:
        follow(lambda seconds: client.call(AwaitSnapshot(change.id, seconds)), timeout)
    except Failed as error:
        raise Failed(error.cause) from None  # `why` has nothing to add.
    except TimedOut as error:
        raise TimedOut(error.cause, cure="it goes on, and 'grigri snapshots' shows it") from None


def _await_model(client: Client, done: str, timeout: float) -> None:
    try:
        wait(client, timeout=timeout)
    except (Failed, TimedOut) as error:
        error.cause = f"{done}, but the model has not settled after its reboot: {error.cause}"
        raise
