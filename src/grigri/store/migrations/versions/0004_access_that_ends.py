"""Access that ends: suspensions, whose SSH keys are whose, and a job for what was lost before."""

import json
from collections.abc import Sequence
from typing import Any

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
    connection = op.get_bind()
    users = connection.execute(sa.text("SELECT name FROM users")).scalars().all()
    models = sa.text("SELECT uuid, owner, name, config FROM models")
    for uuid, owner, name, config in connection.execute(models).all():
        settings = json.loads(config)
        _move_client_keys(uuid, owner, settings, users)
        _find_makers(uuid, f"{owner}/{name}")
        if len(users) > 1:
            _schedule(uuid, "access", [""])
        if settings.get("firewall-mode") == "none":
            hosts = sa.text("SELECT id FROM machines WHERE model = :uuid AND parent IS NULL")
            _schedule(uuid, "firewall", connection.execute(hosts, {"uuid": uuid}).scalars().all())


def _move_client_keys(
    uuid: str, owner: str, settings: dict[str, Any], users: Sequence[str]
) -> None:
    """Juju's clients add their key with the model. Whose grigri's are is known only if there has
    been one user; otherwise they go, and each client that still has access adds its own again."""
    holders = {"juju-client-key": owner, "grigri-client-key": users[0] if len(users) == 1 else ""}
    lines = settings.get("authorized-keys", "").splitlines()
    found = {
        line: holder
        for line in lines
        for comment, holder in holders.items()
        if line.split()[2:] == [comment] and not line.lstrip().startswith("#")
    }
    if not found:
        return
    others = "\n".join(line for line in lines if line not in found)
    keys = {" ".join(line.split()): holder for line, holder in found.items() if holder}
    op.get_bind().execute(
        sa.text("UPDATE models SET config = :config, client_keys = :keys WHERE uuid = :uuid"),
        {
            "config": json.dumps(settings | {"authorized-keys": others}),
            "keys": json.dumps(keys),
            "uuid": uuid,
        },
    )


def _find_makers(uuid: str, model: str) -> None:
    """An offer's first user is its maker, unless they were revoked. The audit log tells which."""
    connection = op.get_bind()
    offers = sa.text("SELECT name, users FROM offers WHERE model = :uuid")
    entries = sa.text(
        'SELECT 1 FROM audit_entries WHERE "user" = :user AND model = :model'
        " AND request = 'add-offer' AND refusal IS NULL"
    )
    for name, users in connection.execute(offers, {"uuid": uuid}).all():
        user, level = next(iter(json.loads(users).items()), ("", ""))
        if level == "admin" and connection.execute(entries, {"user": user, "model": model}).first():
            connection.execute(
                sa.text("UPDATE offers SET maker = :user WHERE model = :uuid AND name = :name"),
                {"user": user, "uuid": uuid, "name": name},
            )


def _schedule(uuid: str, kind: str, subjects: Sequence[str]) -> None:
    job = sa.text(
        "INSERT INTO jobs (model, kind, subject, due, serial)"
        " VALUES (:model, :kind, :subject, 0, 0) ON CONFLICT DO NOTHING"
    )
    for subject in subjects:
        op.get_bind().execute(job, {"model": uuid, "kind": kind, "subject": subject})
