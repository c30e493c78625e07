"""A simulated agent: the real hook chooser and the real requests, with no hook processes."""

from collections import defaultdict
from dataclasses import replace

from grigri.agent.unit.hook import Enter, Finish, Leave, Mount, Unmount, Wait
from grigri.agent.unit.local_state import LocalState, RemoteState, after_hook
from grigri.agent.unit.resolver import next_hook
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
        self._failed = {}  # by unit: the hook, and the revision at which it failed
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
        remote = RemoteState(self.view.units[name], self.view.machine.address)
        self._seen[name] = self._seen[name].with_first_charm(remote.unit)
        step = self._after_failure(name, remote) if name in self._failed else None
        if name not in self._failed:
            step = step or next_hook(self._seen[name], remote)
        match step:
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
            case hook:
                self._run(name, hook, remote)
        return True

    def _after_failure(self, name, remote):
        hook, revision = self._failed[name]
        resolution = remote.unit.resolution
        if not resolution or resolution.revision <= revision:
            return None
        del self._failed[name]
        if resolution.retry:
            return hook
        self._seen[name] = after_hook(self._seen[name], hook, remote)
        return None

    def _run(self, name, hook, remote):
        self.world.hooks[name].append(hook)
        if (name, hook.name) in self.world.failing_hooks:
            self._failed[name] = hook, self.view.revision
            return
        if hook.kind == "relation-joined":
            self.commit(name, HookWrites(unit_data={hook.relation: {"met": hook.remote_unit}}))
        self._seen[name] = after_hook(self._seen[name], hook, remote)

    def _rest(self, name):
        progress = UnitProgress("idle", self.view.revision, started=True)
        if name in self._failed:
            hook = self._failed[name][0]
            failure = HookFailure(hook.name, "exit status 1", relation=hook.relation)
            progress = replace(progress, state="error", failure=failure)
        if self._reported.get(name) == progress:
            return False
        self._reported[name] = progress
        self.call(ReportUnits({name: progress}))
        return True
