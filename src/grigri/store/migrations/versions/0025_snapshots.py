"""Snapshots of models."""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.create_table(
        "snapshots",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("model_uuid", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("model_name", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("creator", sa.Text(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("contents", sa.Text(), nullable=False),
        sa.Column("remains", sa.Text(), nullable=False),
        sa.Column("store_format", sa.Text(), nullable=False),
        sa.Column("is_saved", sa.Boolean(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=True),
        sa.Column("failure", sa.Text(), nullable=False),
        sa.Column("undrained", sa.Text(), nullable=False),
        sa.Column("restorer", sa.Text(), nullable=False),
        sa.Column("revives", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["site"], ["sites.name"], name=op.f("fk_snapshots_site")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_snapshots")),
        sa.UniqueConstraint(
            "owner", "model_name", "name", name=op.f("uq_snapshots_owner_model_name_name")
        ),
    )
    op.create_index(op.f("ix_snapshots_model_uuid"), "snapshots", ["model_uuid"], unique=False)
    op.create_table(
        "snapshot_blobs",
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["digest"], ["blobs.digest"], name=op.f("fk_snapshot_blobs_digest")
        ),
        sa.ForeignKeyConstraint(
            ["snapshot"],
            ["snapshots.id"],
            name=op.f("fk_snapshot_blobs_snapshot"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("snapshot", "digest", name=op.f("pk_snapshot_blobs")),
    )
    op.create_index(op.f("ix_snapshot_blobs_digest"), "snapshot_blobs", ["digest"], unique=False)
    op.create_table(
        "snapshot_pieces",
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["snapshot"],
            ["snapshots.id"],
            name=op.f("fk_snapshot_pieces_snapshot"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("snapshot", "number", name=op.f("pk_snapshot_pieces")),
    )
    op.add_column("models", sa.Column("snapshot_history", sa.BigInteger(), nullable=True))
    op.add_column("models", sa.Column("frozen", sa.Text(), nullable=False, server_default=""))
