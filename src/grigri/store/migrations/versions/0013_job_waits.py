"""A job keeps what it is waiting for, and since when."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    for column in (
        sa.Column("waiting", sa.Text(), nullable=False, server_default=""),
        sa.Column("waiting_since", sa.Double(), nullable=False, server_default="0"),
    ):
        op.add_column("jobs", column)
    name = op.f("ix_jobs_model_waiting_since")
    op.create_index(name, "jobs", ["model", "waiting_since"], unique=False)
