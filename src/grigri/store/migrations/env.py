"""Alembic's entry point. It works on the connection, and in the transaction, of its caller."""

from typing import Any, Literal

import sqlalchemy as sa
from alembic import context

from grigri.store.tables import metadata


def _plain_type(kind: str, item: Any, _context: object) -> str | Literal[False]:
    # A migration must not depend on the records, which go on changing after it is written.
    return "sa.Text()" if kind == "type" and isinstance(item, sa.TypeDecorator) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_item=_plain_type,
)
context.run_migrations()
