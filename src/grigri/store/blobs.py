"""Large files in the database, so that a backup holds them and every controller can serve them.

Each chunk is its own transaction, so an upload never holds up other writers for long. A blob
counts only once it is complete.
"""

import hashlib
from collections.abc import Iterator
from typing import BinaryIO

import sqlalchemy as sa

from grigri.store.database import Database
from grigri.store.disk_space import require_room
from grigri.store.records.charms import Blob, BlobChunk
from grigri.store.tables import columns, metadata
from grigri.store.transaction import Transaction

_CHUNK_BYTES = 2 * 1024 * 1024


def save_blob(database: Database, blob: Blob, content: BinaryIO) -> None:
    with database.write() as session:
        store = Transaction(session)
        known = store.get(Blob, blob.digest)
        if known and known.complete:
            store.update(known, uploaded=blob.uploaded, charm=blob.charm or known.charm)
            return
        require_room(database, blob.size)
        store.put(blob)
    fingerprint = hashlib.sha384()
    for number, data in enumerate(iter(lambda: content.read(_CHUNK_BYTES), b"")):
        fingerprint.update(data)
        with database.write() as session:
            store = Transaction(session)
            store.put(BlobChunk(blob.digest, number, data))
            # On each connection SQLite keeps a statement's last arguments, so these replace them.
            store.delete(store.insert(BlobChunk(blob.digest, -1, b"")))
    with database.write() as session:
        Transaction(session).update(blob, complete=True, fingerprint=fingerprint.hexdigest())


def read_blob(database: Database, blob: Blob) -> Iterator[bytes]:
    for number in range(-(-blob.size // _CHUNK_BYTES)):
        with database.read() as session:
            chunk = Transaction(session).one(BlobChunk, blob.digest, number)
        yield chunk.data


def delete_unused_blobs(store: Transaction, uploaded_before: float) -> None:
    """Delete old blobs to which no record of any model refers."""
    store.delete_where(Blob, columns(Blob).uploaded < uploaded_before, *_unused())


def is_in_use(store: Transaction, blob: Blob) -> bool:
    return not store.exists(Blob, *_unused(), digest=blob.digest)


def _unused() -> list[sa.ColumnElement[bool]]:
    digest = columns(Blob).digest
    return [
        ~sa.exists().where(key.parent == digest)
        for table in metadata.tables.values()
        for key in table.foreign_keys
        if key.column is digest and key.ondelete is None
    ]
