"""Payloads."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "payloads",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "unit"],
            ["units.model", "units.name"],
            name=op.f("fk_payloads_model_unit"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_payloads_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "unit", "name", name=op.f("pk_payloads")),
    )
