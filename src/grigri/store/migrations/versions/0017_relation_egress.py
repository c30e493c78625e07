"""The egress subnets that `integrate --via` gives a relation."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("relations", sa.Column("via", sa.Text(), nullable=False, server_default=""))
