"""A simulated controller with some of everything in it, which can be put back as it was."""

import contextlib
import logging
from dataclasses import replace
from unittest import mock

import msgspec

from grigri.domain.charm import Action, ResourceNeed, StorageNeed
from grigri.domain.errors import GrigriError, NotFound
from grigri.store.database import sqlite_url
from grigri.store.tables import metadata
from grigri.wire.agent import Watch
from grigri.wire.applications import Integrate
from grigri.wire.hooks import HookWrites
from grigri.wire.machines import AddMachines
from grigri.wire.secrets import AddSecret, GrantSecret, SecretChange
from grigri.wire.status import Status
from grigri.wire.tasks import RunAction
from tests.fuzzing.trial import never_refused
from tests.support.two_models import relate_db_to_web
from tests.support.world import DB, PLAIN, SIDECAR, WEB, World

OWN_SECRET = "c" * 20
_SCHEMA = {"type": "object", "properties": {"level": {"type": "integer", "default": 3}}}
_DB = replace(
    DB,
    options=PLAIN.options,
    actions={"backup": Action("Back up.", _SCHEMA)},
    storage={"data": StorageNeed("filesystem", count_max=3)},
    resources={"tool": ResourceNeed("file", "tool.tgz")},
)
# These record that someone called, whatever came of it.
_RECORDS_OF_CALLS = ("heartbeat", "audit", "login")


class Fleet:
    """Machine 0 of the model "default" holds db/0, which leads and has an action to run."""

    def __init__(self, folder, url=None):
        self.world = world = World(url or sqlite_url(folder / "store.db"))
        relate_db_to_web(world, replace(_DB, resources={}))
        world.upload(_DB)
        world.deploy(WEB, to=("0",))
        world.deploy(PLAIN)
        world.deploy(SIDECAR)
        world.call(Integrate("web", "db"))
        world.call(Integrate("sidecar", "plain"))
        self.user_secret = world.call(AddSecret("token", {"key": "dmFsdWU="}))
        world.call(GrantSecret("token", ("db",)))
        world.settle()
        self.agent = next(
            each
            for each in world.agents.values()
            if (each.caller.model, each.caller.machine) == (world.uuid, "0")
        )
        secret = SecretChange("add", OWN_SECRET, "db", {"key": "dmFsdWU="}, label="own")
        self.agent.commit("db/0", HookWrites(secrets=(secret,)))
        world.call(RunAction(("db/0",), "backup"))
        world.call(AddMachines("lxd:0"))
        world.run_jobs()
        self._tables = [table.name for table in metadata.sorted_tables]

    def save(self):
        self._execute(f'CREATE TABLE "saved_{n}" AS SELECT * FROM "{n}"' for n in self._tables)
        self._instances = dict(self.world.cloud.running)

    def restore(self):
        emptying = [f'DELETE FROM "{name}"' for name in reversed(self._tables)]
        filling = [f'INSERT INTO "{name}" SELECT * FROM "saved_{name}"' for name in self._tables]
        self._execute(emptying + filling)
        self.world.cloud.running = dict(self._instances)
        self.world.cloud.specs = {name: self.world.cloud.specs[name] for name in self._instances}

    def rows(self):
        names = [n for n in self._tables if not any(word in n for word in _RECORDS_OF_CALLS)]
        found = self._execute(f'SELECT * FROM "{name}"' for name in names)
        return {name: set(rows) for name, rows in zip(names, found, strict=True)}

    def values_by_column(self):
        found = {}
        with self.world.database.read() as session:
            for table in metadata.sorted_tables:
                for row in session.connection.execute(table.select()).mappings():
                    for column, value in row.items():
                        if isinstance(value, str) and len(value) < 100:
                            found.setdefault(column, {})[value] = None
        return {column: list(values) for column, values in found.items()}

    def check_still_works(self):
        """Jobs run, and every model's status and the agent's view can be sent."""
        with raising_logged_faults():
            self.world.run_jobs()
        with never_refused():
            for model in ("default", "shop"):
                with contextlib.suppress(NotFound):
                    msgspec.json.encode(self.world.call(Status(), model=model))
        with contextlib.suppress(GrigriError):  # Its machine may have been removed.
            msgspec.json.encode(self.agent.call(Watch()))

    def close(self):
        self.world.database.close()

    def _execute(self, statements):
        """Through the driver, which is several times as fast."""
        with contextlib.closing(self.world.database.engine.raw_connection()) as connection:
            cursor = connection.cursor()
            found = [cursor.execute(each).description and cursor.fetchall() for each in statements]
            connection.commit()
        return found


@contextlib.contextmanager
def raising_logged_faults():
    """The controller outlives a fault by logging it with its traceback."""
    records = []
    handler = logging.Handler()
    handler.emit = records.append
    with mock.patch.multiple(logging.getLogger("grigri"), handlers=[handler], propagate=False):
        yield
    for record in records:
        if record.exc_info:
            raise record.exc_info[1]
