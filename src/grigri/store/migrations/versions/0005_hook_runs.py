"""The log entry for the end of a hook says which hook it was, and how it went."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("log_entries", sa.Column("hook", sa.Text(), nullable=True))
