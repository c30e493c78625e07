"""Draft the migration from the last schema to today's records: `make migration NAME=…`."""

import sys
from pathlib import Path

import sqlalchemy as sa
from alembic import command

from grigri.store.migrations import alembic_config

versions = Path(__file__).parent / "versions"
number = f"{len(list(versions.glob('[0-9]*.py'))) + 1:04}"
with sa.create_engine("sqlite://").begin() as connection:
    config = alembic_config(connection)
    command.upgrade(config, "head")
    command.revision(config, message=sys.argv[1], autogenerate=True, rev_id=number)
for draft in versions.glob(f"{number}_*.py"):
    lines = draft.read_text().splitlines(keepends=True)
    draft.write_text("".join(line for line in lines if "# ###" not in line))
