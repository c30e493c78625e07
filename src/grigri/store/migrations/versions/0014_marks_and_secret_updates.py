"""Marks cover storage too, and a model records the secrets that another has yet to hear of."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

# A mirror job that is due may have news of any borrowed secret, for either model.
_EVERY_BORROWED_SECRET = """
INSERT INTO secret_updates (model, target, secret, changed)
SELECT model, source, id, 0 FROM secrets WHERE source <> ''
UNION
SELECT source, model, id, 0 FROM secrets WHERE source IN (SELECT uuid FROM models)
"""


def upgrade() -> None:
    op.drop_table("secret_marks")  # After an upgrade, every agent is sent a whole view.
    op.create_table(
        "marks",
        *_columns("marks", key=("unit", "kind", "subject")),
        sa.ForeignKeyConstraint(
            ["model", "unit"],
            ["units.model", "units.name"],
            name=op.f("fk_marks_model_unit"),
            ondelete="CASCADE",
        ),
    )
    op.create_index(op.f("ix_marks_model_unit_changed"), "marks", ["model", "unit", "changed"])
    op.drop_index(op.f("ix_storage_model_machine"), "storage")
    op.create_index(op.f("ix_storage_model_machine_unit"), "storage", ["model", "machine", "unit"])
    op.create_table("secret_updates", *_columns("secret_updates", key=("target", "secret")))
    op.execute(_EVERY_BORROWED_SECRET)


def _columns(table: str, key: tuple[str, ...]) -> list[sa.schema.SchemaItem]:
    return [
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("model", *key)),
        sa.Column("changed", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f(f"fk_{table}_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", *key, name=op.f(f"pk_{table}")),
    ]
