"""When a machine's agent was last called to take a tunnel."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column(
        "machines", sa.Column("tunnel_call", sa.BigInteger(), nullable=False, server_default="0")
    )
