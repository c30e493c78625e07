"""A transaction in one model.

A writer holds the model's lock, and raises its revision by one if it changes anything. It names
the agents whose view it changed with `wake_*`; their `due` becomes that revision at commit. So
"what concerns this machine since N" is one indexed query, and nobody else is woken.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import sqlalchemy as sa

from grigri.domain.errors import NotFound, quoted
from grigri.store.feed import Change
from grigri.store.filters import MAX_PARAMETERS, Condition
from grigri.store.records.applications import Unit
from grigri.store.records.jobs import Job, JobKind
from grigri.store.records.logs import LogEntry
from grigri.store.records.machines import Machine
from grigri.store.records.models import Counter, Model
from grigri.store.session import Session
from grigri.store.tables import TableInfo, columns, table_info
from grigri.store.transaction import Transaction

R = TypeVar("R")
_LOCK = sa.select(table_info(Model).table).where(columns(Model).uuid == sa.bindparam("uuid"))
_LOCK = _LOCK.with_for_update()


class ModelTransaction(Transaction):
    def __init__(self, session: Session, uuid: str) -> None:
        super().__init__(session)
        self._scope = {"model": uuid}
        if not (record := self._lock(uuid) if session.writable else self.get(Model, uuid)):
            raise NotFound(f"model {quoted(uuid)} not found")
        self.record = record
        # What this transaction reads at or, if it writes, will commit as.
        self.revision = self.record.revision + session.writable
        self._change = Change(uuid)
        self._deleted = False
        self._woken_units: set[str] = set()
        self._woken_applications: set[str] = set()
        self._woken_machines: set[str] = set()
        session.before_commit.append(self._finish)

    def change_model(self, **changes: Any) -> None:
        self.record = self.update(self.record, **changes)

    def raise_revision(self) -> None:
        """For a change that status shows, and that no record of this model's would announce."""
        self._change.revised = True

    def delete_model(self) -> None:
        """Delete the model and all its records, as this transaction's last write."""
        self._deleted = self._change.revised = True

    def exists_for(self, kind: type, *conditions: Condition) -> Condition:
        """A condition for another query: that this model has such a record of `kind`."""
        return sa.exists().where(columns(kind).model == self.record.uuid, *conditions)

    def next_number(self, name: str, count: int = 1, first: int = 0) -> int:
        """Take `count` numbers that are never given again, and return the lowest."""
        counter = self.get(Counter, name)
        if counter is None:
            self.insert(Counter(name, first + count))
            return first
        self.update(counter, next=counter.next + count)
        return counter.next

    def schedule(self, kind: JobKind, subject: str = "", at: float | None = None) -> None:
        """Have a job run no later than `at`, which is now by default."""
        due = self.now if at is None else at
        if job := self.get(Job, kind, subject):
            self.update(job, due=min(job.due, due), serial=job.serial + 1)
        else:
            self.insert(Job(kind, subject, due))

    def wake_unit(self, name: str) -> None:
        self._woken_units.add(name)

    def wake_application(self, name: str) -> None:
        """Wake all its units."""
        self._woken_applications.add(name)

    def wake_machine(self, machine: str) -> None:
        self._woken_machines.add(machine)

    def due_of(self, unit: Unit) -> int:
        """What the unit's `due` will be once this transaction has committed."""
        woken = unit.name in self._woken_units or unit.application in self._woken_applications
        return self.revision if woken else unit.due

    def _lock(self, uuid: str) -> Model | None:
        batch = self.session.batch
        if batch and uuid in batch.locked:
            return self.get(Model, uuid)
        rows = self.session.select(_LOCK, {"uuid": uuid})
        if batch:
            batch.locked.add(uuid)
            batch.cache.forget()  # Others may have committed while it waited.
        return Model(*rows[0]) if rows else None

    def _writing(self, kind: type) -> TableInfo:
        stored = super()._writing(kind)
        self._change.revised |= not stored.quiet
        self._change.logged |= kind is LogEntry
        self._change.scheduled |= kind is Job
        return stored

    def _finish(self) -> None:
        self._mark_due(Unit, "name", self._woken_units, lambda u: u.machine)
        self._mark_due(Unit, "application", self._woken_applications, lambda u: u.machine)
        self._mark_due(Machine, "id", self._woken_machines, lambda m: m.id)
        # A machine that was removed has no row to mark, and its agent must hear that too.
        self._change.machines |= self._woken_machines
        if self._deleted:
            self.delete(self.record)
        elif self._change.revised:
            self.update(self.record, revision=self.revision)
        self.session.changes.append(self._change)

    def _mark_due(
        self, kind: type[R], by: str, woken: set[str], machine: Callable[[R], str]
    ) -> None:
        names = sorted(woken)
        for start in range(0, len(names), MAX_PARAMETERS):
            chosen: dict[str, Any] = {by: names[start : start + MAX_PARAMETERS]}
            self.update_where(kind, {"due": self.revision}, **chosen)
            self._change.machines.update(self.pluck(kind, machine, **chosen))
