"""A simulated agent: the real resolver and the real requests, with no hook processes."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from grigri.agent.unit.history import (
    is_another_unit,
    reconciled,
    without_forgotten,
    writes_without_forgotten,
)
from grigri.agent.unit.hook import Enter, Finish, Hold, Leave, Mount, Resign, Skip, Unmount, Wait
from grigri.agent.unit.journal import Failed, Record
from grigri.agent.unit.local_state import RemoteState, after_hook
from grigri.agent.unit.resolver import next_step, takes_new_charm
from grigri.controller.api.dispatch import agent_work
from grigri.controller.api.heartbeats import record_heartbeats
from grigri.controller.auth.authentication import AgentCaller
from grigri.domain.errors import Outdated
from grigri.domain.network import NetworkInterface
from grigri.domain.status import HookFailure, held_message
from grigri.operations.agents.leadership import heartbeat
from grigri.wire.agent import (
    FinishUnit,
    ReportDrained,
    ReportMachine,
    ReportUnits,
    UnitProgress,
    Watch,
)
from grigri.wire.hooks import CommitHook, EnterRelation, HookWrites, LeaveRelation
from grigri.wire.leadership import ResignLeadership
from grigri.wire.storage import ReportStorage

_STORAGE_EVENTS = {
    "unasked": "wanted",
    "ready": "mounted",
    "leaving": "unmounted",
    "ending": "erased",
}


class SimulatedAgent:
    checks_view = True  # It is most of what a simulation costs.

    def __init__(self, world, spec, address):
        self.world = world
        self.caller = AgentCaller(spec.model_uuid, spec.machine, enrolled=True)
        self.view = None
        self.silent = False
        self.records = defaultdict(Record)  # each unit's journal
        self.charms = {}  # by unit: the one whose files it has
        self._reported = {}
        self._seen = {}  # for each unit, its view and the revision that brought it
        self._heard = None
        interfaces = {"eth0": NetworkInterface("02:00:00:00:00:01", (f"{address}/16",))}
        self._facts = ReportMachine(spec.hostname, spec.base, interfaces)
        self._boot, self._drained = 0, None
        self.call(self._facts)

    def enter_boot(self, number):
        """In a later boot of its machine, it has only its journals."""
        if number != self._boot:
            self._boot, self._reported, self._drained, self.view = number, {}, None, None
            self.call(self._facts)

    def call(self, request):
        return self.world.call(request, caller=self.caller)

    def commit(self, unit, writes, history=None):
        record = self._save(unit, sequence=self.records[unit].sequence + 1)
        return self.call(CommitHook(unit, record.sequence, writes, history))

    def step(self):
        """Catch up with the controller, and take one step for each unit. False if there is none."""
        if self._heard != self.world.now:
            self._heard = self.world.now
            if record_heartbeats(self.world.engine, self.caller.model, {self.caller}):
                self.world.engine.run(agent_work(self.caller, heartbeat), user="", writes=True)
        self._look()
        if self.view.machine.stopping:
            return self._drain()
        doomed = self.view.machine.doomed_storage
        for storage in doomed:
            self.call(ReportStorage("", storage.id, "erased"))
        return bool(doomed) + sum(self._step_unit(name) for name in self.view.unit_names) > 0

    def _drain(self):
        stop = self.view.restored, self.view.machine.stopped_at
        if is_new := stop != self._drained:
            self.call(ReportDrained(self.view.machine.stopped_at))
            self._drained = stop
        return is_new

    def _look(self):
        """Take news only when woken, as a real agent does. That must amount to the whole view."""
        if self.view is None or self.world.take_wakeup(self.caller):
            self._watch()
        if self.checks_view:
            whole = self.call(Watch())
            assert replace(self.view, revision=whole.revision) == whole, "a change did not wake it"

    def _watch(self):
        self.view = self.call(Watch.after(self.view)).after(self.view)
        for name, record in list(self.records.items()):
            if name not in self.view.units or is_another_unit(record, self.view.units[name]):
                self._forget(name)

    def _forget(self, name):
        del self.records[name]
        self.charms.pop(name, None)

    def _save(self, name, **changes):
        self.records[name] = replace(self.records[name], **changes)
        return self.records[name]

    def _step_unit(self, name):
        self._look()
        if name not in self.view.units or self.view.machine.stopping:
            return False
        unit = self.view.units[name]
        if name not in self.charms:
            self._save(name, seen=self.records[name].seen.with_first_charm(unit))
            self.charms[name] = unit.charm
        has_charm = self._has_charm(name)
        self.records[name] = reconciled(self.records[name], self.view, name, has_charm=has_charm)
        with suppress(Outdated):
            return self._take_step(name)
        return True

    def _take_step(self, name):
        record, remote = self.records[name], self._remote_state(name)
        match next_step(record.seen, record.failed, remote):
            case None:
                return self._rest(name)
            case Enter(number):
                self.call(EnterRelation(name, number, self.view.restored))
            case Leave(number):
                self.call(LeaveRelation(name, number, self.view.restored))
                self._save(name, seen=record.seen.without(number))
            case Mount(storage) | Unmount(storage):
                seen = remote.unit.storage[storage]
                where = seen.mount_point or "/dev/simulated"
                self.call(ReportStorage(name, storage, _STORAGE_EVENTS[seen.phase], where))
            case Hold(hook):
                return self._rest(name, held_message(hook.name))
            case Resign(handover):
                self._resign(name, handover)
            case Wait():
                return False
            case Finish():
                return self._finish(name)
            case Skip(hook):
                self._skip(name, hook, remote)
            case hook:
                if takes_new_charm(hook, record.failed, remote):
                    self.charms[name] = remote.unit.charm
                self._run(name, hook, self._remote_state(name))
        return True

    def _resign(self, name, handover):
        self.call(ResignLeadership(name, handover, self.view.restored))

    def _has_charm(self, name):
        held, wanted = self.charms[name], self.view.units[name].charm
        return (held.url, held.digest) == (wanted.url, wanted.digest)

    def _remote_state(self, name):
        unit = without_forgotten(self.view, name, self.records[name].seen).units[name]
        address, boot = self.view.machine.address, f"boot {self._boot}"
        return RemoteState(unit, address, boot, has_charm=self._has_charm(name))

    def _finish(self, name):
        self.call(FinishUnit(name))
        return name not in self.call(Watch()).unit_names

    def _run(self, name, hook, remote):
        self.world.hooks[name].append(hook)
        if (name, hook.name) in self.world.failing_hooks:
            self._fail(name, hook, "exit status 1")
            return
        if hook.kind == "relation-joined":
            writes = HookWrites(unit_data={hook.relation: {"met": hook.remote_unit}})
            self._commit_writes(name, writes)
        self._succeed(name, hook, remote)

    def _commit_writes(self, name, writes):
        writes = writes_without_forgotten(writes, self.records[name].seen)
        self.commit(name, writes, self.view.restored)
        return writes

    def _skip(self, name, hook, remote):
        self._succeed(name, hook, remote)

    def _succeed(self, name, hook, remote):
        self._save(name, seen=after_hook(self.records[name].seen, hook, remote), failed=None)

    def _fail(self, name, hook, cause):
        attempts = before.attempts + 1 if (before := self.records[name].failed) else 1
        failure = HookFailure(hook.name, cause, relation=hook.relation)
        self._save(name, failed=Failed(hook, failure, self.view.revision, attempts))

    def _progress(self, name):
        if self._seen.get(name, (None,))[0] is not self.view.units[name]:
            self._seen[name] = self.view.units[name], self.view.revision
        progress = UnitProgress("idle", self._seen[name][1], started=True)
        if failed := self.records[name].failed:
            return replace(progress, state="error", failure=failed.failure)
        return progress

    def _rest(self, name, message=""):
        progress = replace(self._progress(name), message=message)
        if self._reported.get(name) == progress:
            return False
        self._reported[name] = progress
        self.call(ReportUnits({name: progress}))
        return True
