"""A side of a relation keeps its last change, and whose subordinates take part in it."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"

_CHARMS = """
    SELECT a.model, a.name, c.meta FROM applications a
    JOIN charms c ON c.model = a.model AND c.url = a.charm
"""
_SIDES = "SELECT model, relation, application, remote, endpoint FROM relation_sides"
_SET_PRINCIPALS = """
    UPDATE relation_sides SET principals = remote
    WHERE model = :model AND relation = :relation AND application = :application
"""


def upgrade() -> None:
    for column in (
        sa.Column("principals", sa.Text(), nullable=False, server_default=""),
        # After an upgrade, every agent is sent a whole view.
        sa.Column("changed", sa.BigInteger(), nullable=False, server_default="0"),
    ):
        op.add_column("relation_sides", column)
    op.drop_index(op.f("ix_relation_sides_model_application"), "relation_sides")
    op.create_index(
        op.f("ix_relation_sides_model_application_principals_changed_relation"),
        "relation_sides",
        ["model", "application", "principals", "changed", "relation"],
    )
    for table in ("applications", "relations"):
        op.create_index(op.f(f"ix_{table}_model_life"), table, ["model", "life"])
    _set_principals(op.get_bind())


def _set_principals(connection: sa.Connection) -> None:
    subordinates = {
        (model, name)
        for model, name, meta in connection.execute(sa.text(_CHARMS))
        if json.loads(meta).get("subordinate")
    }
    for model, relation, application, remote, endpoint in connection.execute(sa.text(_SIDES)).all():
        attaches = (model, application) in subordinates and (model, remote) not in subordinates
        if attaches and json.loads(endpoint).get("scope") == "container":
            key = {"model": model, "relation": relation, "application": application}
            connection.execute(sa.text(_SET_PRINCIPALS), key)
