"""One real store in memory, founded once and put back as it was for each run.

The checks that run at every step read it with plain SQL, which costs a tenth of a transaction.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from unittest import mock

import sqlalchemy as sa

from grigri.domain.charm import Action, CharmMeta, StorageNeed
from grigri.store.database import sqlite_url
from grigri.store.sealing import unseal, use_key
from grigri.store.tables import metadata
from grigri.wire.models import SetModelConfig
from tests.simulation.charm import KEY
from tests.support.world import DB, PLAIN, SIDECAR, WEB, World

DISK = CharmMeta("disk", storage={"data": StorageNeed("block")})
BOOT_TIMEOUT = {"boot-timeout": "12s"}
_ACTIONS = {"renew": Action("", {"type": "object", "properties": {KEY: {"type": "string"}}})}


def _upload(world, versions):
    """The digests of those versions, by the charm's name."""
    return {
        meta.name: [
            world.upload(replace(meta, version=each, options=PLAIN.options, actions=_ACTIONS))
            for each in versions
        ]
        for meta in (PLAIN, DB, WEB, SIDECAR, DISK)
    }


class Store:
    def __init__(self):
        self._founded = sqlite3.connect(":memory:")
        with tempfile.TemporaryDirectory() as folder:
            self._found(Path(folder, "store.db"))
        self._sqlite = sqlite3.connect(":memory:", isolation_level=None, cached_statements=1000)
        self._sqlite.execute("PRAGMA foreign_keys=ON")
        engine = sa.create_engine("sqlite://", creator=lambda: self._sqlite, query_cache_size=5000)
        use_key(engine.dialect, bytes(32))
        self.connection = engine.connect()

    def _found(self, file):
        with mock.patch("os.urandom", Random(0).randbytes):
            world = World(sqlite_url(file), cloud_type="gce")  # a type that has volumes
        world.call(SetModelConfig(BOOT_TIMEOUT))
        self.versions, self.unhealthy_versions = (_upload(world, each) for each in ("123", "45"))
        self.charms = {name: digests[0] for name, digests in self.versions.items()}
        self.broken = {digests[1] for digests in self.versions.values()}  # in upgrade-charm
        self.blocking, self.failing_checks = map(
            set, zip(*self.unhealthy_versions.values(), strict=True)
        )
        self.founded_at = world.now
        world.database.close()
        with closing(sqlite3.connect(file)) as source:
            source.backup(self._founded)

    def reset(self):
        self.load(self._founded)

    def copy(self):
        self._sqlite.backup(copy := sqlite3.connect(":memory:"))
        return copy

    def load(self, copy):
        copy.backup(self._sqlite)

    def rows(self, query, *values):
        return self._sqlite.execute(query, values).fetchall()

    def column(self, query, *values):
        return [value for (value,) in self.rows(query, *values)]

    def opened(self, query, *values):
        """Each row ends in a sealed value and the name of its column; this gives it in clear."""
        return [
            (*others, json.loads(unseal(value or "{}", column, self.connection.dialect)))
            for *others, value, column in self.rows(query, *values)
        ]

    def contents(self):
        return {name: self.rows(f'SELECT * FROM "{name}"') for name in metadata.tables}


the_store = cache(Store)
