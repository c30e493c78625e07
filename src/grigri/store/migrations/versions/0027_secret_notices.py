"""A reader's notice of a secret outlasts its reading of the new revision."""

from alembic import op

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    op.alter_column("secret_consumers", "restored", new_column_name="notice")
