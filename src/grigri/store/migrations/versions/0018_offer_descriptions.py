"""An offer's own description."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("offers", sa.Column("description", sa.Text(), nullable=False, server_default=""))
