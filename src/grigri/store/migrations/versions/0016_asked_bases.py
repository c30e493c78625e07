"""The base that a user asked for, which substitute-host-base may have replaced."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("applications", sa.Column("asked_base", sa.Text(), nullable=True))
