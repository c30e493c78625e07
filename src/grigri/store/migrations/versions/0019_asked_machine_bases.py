"""The base that a machine was added with, if substitute-host-base replaced it."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("machines", sa.Column("asked_base", sa.Text(), nullable=True))
