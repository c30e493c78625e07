"""The release that each machine's agent runs. Those that have reported so far are of 0.1.0."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("agent_release", "agent_digest"):
        op.add_column("machines", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.execute("UPDATE machines SET agent_release = '0.1.0' WHERE hostname <> ''")
