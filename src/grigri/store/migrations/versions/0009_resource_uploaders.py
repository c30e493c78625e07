"""Who uploaded each resource. Of those that are there already, nobody knows."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("resources", sa.Column("uploader", sa.Text(), nullable=False, server_default=""))
