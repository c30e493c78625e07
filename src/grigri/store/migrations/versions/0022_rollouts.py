"""The revisions that an application has had, its rolling refresh, and its units' turns."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.create_table(
        "past_resources",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("application", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=True),
        sa.Column("uploader", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["digest"], ["blobs.digest"], name=op.f("fk_past_resources_digest")
        ),
        sa.ForeignKeyConstraint(
            ["model", "application"],
            ["applications.model", "applications.name"],
            name=op.f("fk_past_resources_model_application"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_past_resources_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(
            "model", "application", "number", "name", name=op.f("pk_past_resources")
        ),
    )
    op.create_table(
        "past_revisions",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("application", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("charm", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("base", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("bindings", sa.Text(), nullable=False),
        sa.Column("rejected", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "application"],
            ["applications.model", "applications.name"],
            name=op.f("fk_past_revisions_model_application"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model", "charm"],
            ["charms.model", "charms.url"],
            name=op.f("fk_past_revisions_model_charm"),
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_past_revisions_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "application", "number", name=op.f("pk_past_revisions")),
    )
    op.create_table(
        "rollouts",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("application", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("changed", sa.BigInteger(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("policy", sa.Text(), nullable=False),
        sa.Column("old_charm", sa.Text(), nullable=False),
        sa.Column("new_charm", sa.Text(), nullable=False),
        sa.Column("source", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("deadline", sa.Double(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("done", sa.BigInteger(), nullable=False),
        sa.Column("batch", sa.Text(), nullable=False),
        sa.Column("going_back", sa.Boolean(), nullable=False),
        sa.Column("aborted", sa.Boolean(), nullable=False),
        sa.Column("failure", sa.Text(), nullable=False),
        sa.Column("unhealthy", sa.Text(), nullable=False),
        sa.Column("steps", sa.Text(), nullable=False),
        sa.Column("step_count", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "application"],
            ["applications.model", "applications.name"],
            name=op.f("fk_rollouts_model_application"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_rollouts_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "application", name=op.f("pk_rollouts")),
    )
    op.add_column("units", sa.Column("held_at", sa.BigInteger(), nullable=True))
    op.add_column(
        "units", sa.Column("upgrades", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.add_column("units", sa.Column("status_before", sa.Text(), nullable=True))
