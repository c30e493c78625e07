"""Rows in place of reading or rewriting a whole: changed secrets, and a running task's messages."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "secret_marks",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("changed", sa.BigInteger(), nullable=False),
        *_belonging("secret_marks", "unit", "units", "name"),
        sa.PrimaryKeyConstraint("model", "unit", "secret", name=op.f("pk_secret_marks")),
    )
    _index("secret_marks", "unit", "changed")
    op.drop_index(op.f("ix_secret_consumers_model_unit"), "secret_consumers")
    _index("secret_consumers", "unit", "label")
    _index("secret_consumers", "secret", "revision")

    op.add_column(
        "tasks", sa.Column("log_lines", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.create_table(
        "task_log_lines",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("task", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        *_belonging("task_log_lines", "task", "tasks", "id"),
        sa.PrimaryKeyConstraint("model", "task", "position", name=op.f("pk_task_log_lines")),
    )


def _belonging(table: str, column: str, parent: str, key: str) -> list[sa.ForeignKeyConstraint]:
    return [
        sa.ForeignKeyConstraint(
            ["model", column],
            [f"{parent}.model", f"{parent}.{key}"],
            name=op.f(f"fk_{table}_model_{column}"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f(f"fk_{table}_model"), ondelete="CASCADE"
        ),
    ]


def _index(table: str, *columns: str) -> None:
    op.create_index(op.f(f"ix_{table}_model_{'_'.join(columns)}"), table, ["model", *columns])
