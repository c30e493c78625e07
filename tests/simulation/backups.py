"""Backups, and restores by the real steps. SQLite's own copy stands in for the archive."""

from dataclasses import dataclass
from sqlite3 import Connection

from grigri.controller.daemon.restored_store import read_replaced
from grigri.operations.models.restoring import Replaced, start_history
from grigri.store.model import ModelTransaction
from grigri.store.snapshots import LEFT_OUT

_MOST_RESTORES = 2  # or little else would happen


@dataclass(frozen=True)
class Backup:
    number: int
    store: Connection
    acknowledged: dict
    volumes: dict


class Backups:
    def __init__(self, run):
        self._run = run
        self.taken = []
        self.restores = 0
        self.lost_volumes = set()  # Changed since a restored backup, and so left to the user.

    @property
    def may_restore(self):
        return self.taken and self.restores < _MOST_RESTORES

    def take(self):
        run = self._run
        run.note(f"backup {len(self.taken)} is taken")
        acknowledged, volumes = dict(run.unit_checks.acknowledged), dict(run.cloud.volumes)
        self.taken.append(Backup(len(self.taken), run.store.copy(), acknowledged, volumes))

    def restore(self, backup, *, store_is_lost=False):
        run = self._run
        run.note(f"backup {backup.number} is restored; the old store is lost: {store_is_lost}")
        self.restores += 1
        database = run.cluster.stop()
        replaced = {} if store_is_lost else read_replaced(database)
        run.invariants.before_restore()
        run.store.load(backup.store)
        for table in LEFT_OUT:
            run.store.rows(f"DELETE FROM {table}")
        with database.write() as session:
            for uuid in run.store.column("SELECT uuid FROM models ORDER BY 1"):
                start_history(ModelTransaction(session, uuid), replaced.get(uuid, Replaced()))
        run.unit_checks.acknowledged = dict(backup.acknowledged)
        run.agents.on_restore()
        run.invariants.on_restore()
        run.rollout_checks.on_restore()
        self.lost_volumes |= {
            name for name, _ in backup.volumes.items() ^ run.cloud.volumes.items()
        }

    def is_forgotten(self, server):
        """Whether it was launched in another history."""
        query = """SELECT 1 FROM machines WHERE token = ?1
            UNION SELECT 1 FROM retired_tokens WHERE token = ?1"""
        return self.restores and not self._run.store.rows(query, server.spec.token)

    def close(self):
        for backup in self.taken:
            backup.store.close()
