"""A made-up later release: a copy of the package with one more migration, and a changed agent."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import grigri
from grigri.store.migrations import HEAD
from tests.support.cli import Grigri

LATER_SCHEMA = f"{int(HEAD) + 1:04}"
LATER_VERSION = f"{grigri.VERSION.rpartition('.')[0]}.99"
AGENT_MARK = "# the later agent"
# Nearly every table goes with `models`, which SQLite must copy and drop to alter.
MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = {later!r}, {head!r}


def upgrade():
    recreate = "always" if op.get_bind().dialect.name == "sqlite" else "auto"
    with op.batch_alter_table("models", recreate=recreate) as models:
        models.create_check_constraint("named", "name <> ''")
    op.create_table("later", sa.Column("model_name", sa.Text()))
    op.execute("INSERT INTO later SELECT name FROM models")
    {last_step}
"""


def add_migration(migrations, last_step=""):
    text = MIGRATION.format(later=LATER_SCHEMA, head=HEAD, last_step=last_step)
    (migrations / "versions" / f"{LATER_SCHEMA}_later.py").write_text(text)


@dataclass(frozen=True)
class LaterGrigri(Grigri):
    packages: Path = Path()

    @property
    def env(self):
        return super().env | {"PYTHONPATH": os.fspath(self.packages)}


def later_release(command, folder, last_step=""):
    """The later release's command, on the same data folder."""
    package = shutil.copytree(Path(grigri.__file__).parent, folder / "grigri")
    add_migration(package / "store/migrations", last_step)
    _edit(package / "store/migrations/__init__.py", f'HEAD = "{HEAD}"', f'HEAD = "{LATER_SCHEMA}"')
    _edit(package / "__init__.py", f'"{grigri.VERSION}"', f'"{LATER_VERSION}"')
    _edit(package / "agent/main.py", "import json\n", f"import json  {AGENT_MARK}\n")
    return LaterGrigri(command.data, command.cache, command.model, folder)


def _edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
