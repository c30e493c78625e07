"""Models' change histories, and the boot that each machine is in."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.create_table(
        "change_entries",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("automatic", sa.Boolean(), nullable=False),
        sa.Column("subjects", sa.Text(), nullable=False),
        sa.Column("lines", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_change_entries_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "position", name=op.f("pk_change_entries")),
    )
    op.add_column("machines", sa.Column("boot", sa.Text(), nullable=False, server_default=""))
