"""Annotations."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "annotations",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("entity", sa.Text(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=True),
        sa.Column("unit", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["model", "machine"],
            ["machines.model", "machines.id"],
            name=op.f("fk_annotations_model_machine"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model", "unit"],
            ["units.model", "units.name"],
            name=op.f("fk_annotations_model_unit"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_annotations_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "entity", name=op.f("pk_annotations")),
    )
    op.create_index(
        op.f("ix_annotations_model_machine"), "annotations", ["model", "machine"], unique=False
    )
    op.create_index(
        op.f("ix_annotations_model_unit"), "annotations", ["model", "unit"], unique=False
    )
