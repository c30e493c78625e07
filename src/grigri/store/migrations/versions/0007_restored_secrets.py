"""The restore of which each reader of a secret is to be told."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    column = sa.Column("restored", sa.BigInteger(), nullable=False, server_default="0")
    op.add_column("secret_consumers", column)
