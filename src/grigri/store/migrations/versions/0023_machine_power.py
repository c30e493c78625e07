"""A machine keeps whether a user has stopped it, and how far that has come."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    for column in (
        sa.Column("stopped_by", sa.Text(), nullable=False, server_default=""),
        sa.Column("stopped_at", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("power", sa.Text(), nullable=False, server_default="on"),
    ):
        op.add_column("machines", column)
    name = op.f("ix_machines_model_power_id")
    op.create_index(name, "machines", ["model", "power", "id"], unique=False)
