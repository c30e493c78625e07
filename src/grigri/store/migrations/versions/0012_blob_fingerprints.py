"""The SHA-384 of each uploaded file."""

import hashlib

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_blobs = sa.table("blobs", sa.column("digest"), sa.column("complete"), sa.column("fingerprint"))
_chunks = sa.table("blob_chunks", sa.column("digest"), sa.column("number"), sa.column("data"))


def upgrade() -> None:
    op.add_column("blobs", sa.Column("fingerprint", sa.Text(), nullable=False, server_default=""))
    connection = op.get_bind()
    for digest in connection.scalars(sa.select(_blobs.c.digest).where(_blobs.c.complete)).all():
        own = _blobs.update().where(_blobs.c.digest == digest)
        connection.execute(own.values(fingerprint=_fingerprint(connection, digest)))


def _fingerprint(connection: sa.Connection, digest: str) -> str:
    """A chunk at a time, as a file may be larger than memory."""
    fingerprint, own = hashlib.sha384(), _chunks.c.digest == digest
    for number in sorted(connection.scalars(sa.select(_chunks.c.number).where(own))):
        chunk = sa.select(_chunks.c.data).where(own, _chunks.c.number == number)
        fingerprint.update(connection.scalars(chunk).one())
    return fingerprint.hexdigest()
