"""An application keeps its injected faults, and a handover of its leadership."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    for column in (
        sa.Column("successor", sa.Text(), nullable=True),
        sa.Column("handover", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("faults", sa.Text(), nullable=False, server_default="[]"),
    ):
        op.add_column("applications", column)
