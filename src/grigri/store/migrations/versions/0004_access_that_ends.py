"""Access that ends."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("relations", sa.Column("suspension", sa.Text(), nullable=True))
    op.add_column("offers", sa.Column("maker", sa.Text(), nullable=False, server_default=""))
    op.add_column(
        "models", sa.Column("client_keys", sa.Text(), nullable=False, server_default="{}")
    )
