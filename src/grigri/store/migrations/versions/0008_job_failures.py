"""A job keeps its failed attempts, and the last error."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for column in (
        sa.Column("attempts", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("error", sa.Text(), nullable=False, server_default=""),
        sa.Column("failing_since", sa.Double(), nullable=False, server_default="0"),
    ):
        op.add_column("jobs", column)
    op.create_index(op.f("ix_jobs_model_attempts"), "jobs", ["model", "attempts"], unique=False)
