"""A simulated agent: the real resolver and the real requests, with no hook processes."""

from collections import defaultdict
from dataclasses import replace

from grigri.agent.unit.hook import Enter, Finish, Leave, Mount, Skip, Unmount, Wait
from grigri.agent.unit.journal import Failed
from grigri.agent.unit.local_state import LocalState, RemoteState, after_hook
from grigri.agent.unit.resolver import next_step, takes_new_charm
from grigri.controller.api.dispatch import agent_work
from grigri.controller.auth.authentication import AgentCaller
from grigri.domain.network import NetworkInterface
from grigri.domain.status import HookFailure
from grigri.operations.agents.leadership import heartbeat
from grigri.wire.agent import FinishUnit, ReportMachine, ReportUnits, UnitProgress, Watch
from grigri.wire.hooks import CommitHook, EnterRelation, HookWrites, LeaveRelation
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
        self._seen = defaultdict(LocalState)
        self._failed = {}  # by unit
        self.charms = {}  # by unit: the one whose files it has
        self._reported = {}
        self._sequence = 0
        self._heard = None
        interfaces = {"eth0": NetworkInterface("02:00:00:00:00:01", (f"{address}/16",))}
        self.call(ReportMachine(spec.hostname, spec.base, interfaces))

    def call(self, request):
        return self.world.call(request, caller=self.caller)

    def commit(self, unit, writes):
        self._sequence += 1
        return self.call(CommitHook(unit, self._sequence, writes))

    def step(self):
        """Catch up with the controller, and take one step for each unit. False if there is none."""
        if self._heard != self.world.now:
            self._heard = self.world.now
            self.world.engine.run(agent_work(self.caller, heartbeat), user="", writes=True)
        self._look()
        doomed = self.view.machine.doomed_storage
        for storage in doomed:
            self.call(ReportStorage("", storage.id, "erased"))
        return bool(doomed) + sum(self._step_unit(name) for name in self.view.unit_names) > 0

    def _look(self):
        """Take news only when woken, as a real agent does. That must amount to the whole view."""
        if self.view is None or self.world.take_wakeup(self.caller):
            self.view = self.call(Watch(self.view.revision if self.view else 0)).after(self.view)
        if self.checks_view:
            whole = self.call(Watch())
            assert replace(self.view, revision=whole.revision) == whole, "a change did not wake it"

    def _step_unit(self, name):
        self._look()
        if name not in self.view.units:
            return False
        unit = self.view.units[name]
        self._seen[name] = self._seen[name].with_first_charm(unit)
        self.charms.setdefault(name, unit.charm)
        remote, failed = self._remote_state(name), self._failed.get(name)
        match next_step(self._seen[name], failed, remote):
            case None:
                return self._rest(name)
            case Enter(number):
                self.call(EnterRelation(name, number))
            case Leave(number):
                self.call(LeaveRelation(name, number))
                self._seen[name] = self._seen[name].without(number)
            case Mount(storage) | Unmount(storage):
                seen = remote.unit.storage[storage]
                where = seen.mount_point or "/dev/simulated"
                self.call(ReportStorage(name, storage, _STORAGE_EVENTS[seen.phase], where))
            case Wait():
                return False
            case Finish():
                self.call(FinishUnit(name))
                return name not in self.call(Watch()).unit_names
            case Skip(hook):
                self._succeed(name, hook, remote)
            case hook:
                if takes_new_charm(hook, failed, remote):
                    self.charms[name] = unit.charm
                self._run(name, hook, self._remote_state(name))
        return True

    def _remote_state(self, name):
        unit = self.view.units[name]
        has_charm = self.charms[name].url == unit.charm.url
        return RemoteState(unit, self.view.machine.address, has_charm=has_charm)

    def _run(self, name, hook, remote):
        self.world.hooks[name].append(hook)
        if (name, hook.name) in self.world.failing_hooks:
            self._fail(name, hook, "exit status 1")
            return
        if hook.kind == "relation-joined":
            self.commit(name, HookWrites(unit_data={hook.relation: {"met": hook.remote_unit}}))
        self._succeed(name, hook, remote)

    def _succeed(self, name, hook, remote):
        self._failed.pop(name, None)
        self._seen[name] = after_hook(self._seen[name], hook, remote)

    def _fail(self, name, hook, cause):
        attempts = self._failed[name].attempts + 1 if name in self._failed else 1
        failure = HookFailure(hook.name, cause, relation=hook.relation)
        self._failed[name] = Failed(hook, failure, self.view.revision, attempts)

    def _rest(self, name):
        progress = UnitProgress("idle", self.view.revision, started=True)
        if name in self._failed:
            progress = replace(progress, state="error", failure=self._failed[name].failure)
        if self._reported.get(name) == progress:
            return False
        self._reported[name] = progress
        self.call(ReportUnits({name: progress}))
        return True
