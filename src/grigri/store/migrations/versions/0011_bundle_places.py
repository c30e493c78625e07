"""What each machine and unit stands for in a bundle. Its next deploy fills that in."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    numbers = sa.Column("bundle_numbers", sa.Text(), nullable=False, server_default="{}")
    op.add_column("machines", numbers)
    op.add_column("units", sa.Column("bundle_position", sa.BigInteger(), nullable=True))
