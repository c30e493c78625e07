"""The unit worker (Juju's uniter): reads the latest view, takes one step, and reports status.

A unit is idle only when nothing but update-status is due and its view includes its own writes. An
error here becomes this unit's status and is retried; it never reaches another unit.
"""

import random
import subprocess
import time
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

from grigri.agent.execution.commands import CommandResult, lock_for
from grigri.agent.execution.context import RelationChoice
from grigri.agent.execution.tool_shim import link_unit_tools
from grigri.agent.services import Services
from grigri.agent.storage.mounts import change_mount, clear_abandoned_storage, restore_mounts
from grigri.agent.unit.causes import HookCauses
from grigri.agent.unit.charm_deployer import Unpacked, restore_revision
from grigri.agent.unit.folders import clear_unit_folder, set_aside_folder
from grigri.agent.unit.history import is_another_unit, reconciled, without_forgotten
from grigri.agent.unit.hook import (
    Enter,
    Finish,
    Hold,
    Hook,
    Leave,
    Mount,
    Resign,
    Skip,
    Step,
    Unmount,
    Wait,
)
from grigri.agent.unit.journal import Failed
from grigri.agent.unit.local_state import RemoteState, after_hook
from grigri.agent.unit.own_writes import with_own_writes
from grigri.agent.unit.resolver import next_step, retry_delay, takes_new_charm
from grigri.agent.unit.runner import Runner, fired_hook
from grigri.domain.errors import GrigriError, Outdated
from grigri.domain.names import unit_tag
from grigri.domain.status import (
    AGENT_FAULT,
    FINISHED_MARK,
    REBOOTING,
    WAITING_FOR_LOCK,
    HookFailure,
    held_message,
)
from grigri.domain.times import parse_duration
from grigri.wire.agent import AgentState, FinishUnit, UnitProgress
from grigri.wire.hooks import EnterRelation, LeaveRelation
from grigri.wire.view import TaskView, UnitView, View

# A task lets this many due hooks go first. A charm that keeps making hooks due cannot starve it.
MAX_HOOKS_BEFORE_TASK = 50

_LONGEST_SHUTDOWN = 600


@dataclass
class LocalCommand:
    """From `juju-exec` on the machine."""

    command: str
    relation: RelationChoice | None
    result: CommandResult | None = None


class UnitWorker:
    def __init__(self, services: Services, name: str) -> None:
        self._services = services
        self._name = name
        self._runner: Runner
        self._unpacked = Unpacked()
        self._commands: deque[LocalCommand] = deque()
        self._tasks_run: set[int] = set()
        self._hooks_before_task = 0
        self._timers = HookTimers()
        self._causes = HookCauses()
        self._reported: UnitProgress | None = None
        self._seen: tuple[UnitView | None, int] = None, 0  # and the revision that brought it
        self._started = False
        self._gone = False
        self._history = services.view.restored  # the last in which the model had this unit

    def run(self) -> None:
        faults, layout = 0, self._services.layout
        while self._name in (view := self._services.view).units:
            try:
                self._recover(view)
                while self._goes_on_in(view := self._services.view):
                    self._step(view)
                    faults = 0
            except Outdated:
                self._services.wait(lambda: not self._goes_on_in(self._services.view))
            except Exception as error:
                faults += 1
                self._report_and_back_off(error, faults)
        self._gone = True
        self._services.wake()
        clear_abandoned_storage(self._services)
        clear_unit_folder(layout, layout.unit(self._name).home, self._services.view, self._history)

    def _goes_on_in(self, view: View) -> bool:
        """If not, the unit has gone, or must first be reconciled with a restored controller."""
        return self._name in view.units and view.restored == self._history

    def _may_run_in(self, view: View) -> bool:
        return self._goes_on_in(view) and not view.machine.stopping

    def execute(self, command: str, relation: RelationChoice | None) -> CommandResult:
        """Run a command in the unit's context when its turn comes. For any thread."""
        request = LocalCommand(command, relation)
        self._commands.append(request)
        self._services.wake()
        self._services.wait(lambda: request.result or self._gone)
        return request.result or CommandResult("failed", f"unit {self._name} has been removed")

    def _recover(self, view: View) -> None:
        if view.restored != self._history:
            self._history, self._tasks_run = view.restored, set()
        layout = self._services.layout
        self._load()
        if is_another_unit(self._runner.journal.record, view.units[self._name]):
            set_aside_folder(layout, layout.unit(self._name).home, view)
            self._load()
        restore_revision(self._runner.charm)
        link_unit_tools(layout, self._name)
        running = self._runner.journal.record.running
        if running and running.task is not None and view.follows(running.revision):
            self._tasks_run.add(running.task)
        self._runner.settle()
        self._reconcile(view)
        self._causes.remember(self._runner.journal.record.seen, self._remote_state(view))
        if self._runner.wants_reboot:
            with self._services.machine_lock.held():
                self._reboot()
        if unit := self._services.view.units.get(self._name):
            restore_mounts(self._services, unit)

    def _load(self) -> None:
        self._unpacked = Unpacked.read(self._services.layout.unit(self._name).charm)
        self._runner = Runner(self._services, self._name)

    def _reconcile(self, view: View) -> None:
        journal = self._runner.journal
        has_charm = not self._runner.charm.exists() or self._has_charm(view)
        record = reconciled(journal.record, view, self._name, has_charm=has_charm)
        if record != journal.record:
            journal.save(**vars(record))

    def _has_charm(self, view: View) -> bool:
        return self._services.charm_deployer.is_same(self._unpacked, view.units[self._name].charm)

    def _step(self, view: View) -> None:
        self._note_start()
        if view.revision < self._runner.due or view.machine.stopping:
            self._wait_for_change(view)
            return
        chosen = self._choose(view)
        if view.revision < self._runner.last_commit.due and not isinstance(chosen, Hook):
            self._wait_for_change(view)
            return
        match chosen:
            case None:
                self._idle(view)
            case Enter(number):
                self._change_membership(view, EnterRelation(self._name, number, view.restored))
            case Leave(number):
                self._change_membership(view, LeaveRelation(self._name, number, view.restored))
                self._runner.journal.save(seen=self._runner.journal.record.seen.without(number))
            case Mount() | Unmount() as step:
                self._report("executing", view, f"preparing storage {step.storage}")
                due = change_mount(self._services, view.units[self._name], step).due
                self._runner.due = max(due, view.revision + 1)
            case Wait(reason):
                self._report("executing", view, reason)
                self._wait_for_change(view)
            case Hold(hook):
                self._report("idle", view, held_message(hook.name))
                self._wait_for_change(view, also=lambda: bool(self._commands))
            case Resign(handover):
                self._runner.resign(handover, view)
            case Finish():
                self._services.outbox.flush()
                (self._runner.charm.parent / FINISHED_MARK).touch()
                self._services.api.call(FinishUnit(self._name))
                self._services.wait(lambda: not self._goes_on_in(self._services.view))
            case TaskView() as task if task.parallel or task.execution_group:
                self._deploy_charm(view)
                waiting = partial(self._report_busy, view, "waiting for its execution group")
                with lock_for(self._services, task).held(waiting):
                    if self._may_run_in(latest := self._services.view):
                        self._run_task(task, latest)
            case step:
                self._deploy_charm(view)
                state = self._state_during(step)
                waiting = partial(self._report_busy, view, WAITING_FOR_LOCK, state)
                with self._services.machine_lock.held(waiting):
                    with self._runner.journal.joining_saves():
                        self._run_under_lock()
                        while self._may_go_straight_on():
                            self._run_under_lock()
                    if self._runner.wants_reboot:
                        self._reboot()

    def _may_go_straight_on(self) -> bool:
        """Whether another hook is due, and nothing else should come first."""
        view = self._services.view
        if self._services.machine_lock.is_wanted or self._runner.wants_reboot:
            return False
        is_current = self._may_run_in(view) and view.revision >= self._runner.due
        return is_current and isinstance(self._choose(view), Hook)

    def _note_start(self) -> None:
        self._started = bool(self._runner.journal.record.seen.started_in)

    def _reboot(self) -> None:
        self._report("executing", self._services.view, REBOOTING)
        reboot(self._services)

    def _choose(self, view: View) -> Step | TaskView | LocalCommand | None:
        step = self._due_step(view)
        self._tasks_run &= {task.id for task in view.tasks}
        own = (t for t in view.tasks if t.receiver == self._name and t.id not in self._tasks_run)
        task = next(own, None) or (self._commands[0] if self._commands else None)
        is_overdue = self._hooks_before_task >= MAX_HOOKS_BEFORE_TASK
        if task is None:
            self._hooks_before_task = 0
        elif step is None or isinstance(step, Hold | Finish) or is_overdue:
            return task
        return step

    def _due_step(self, view: View) -> Step | None:
        journal, remote = self._runner.journal, self._remote_state(view)
        step = next_step(journal.record.seen, journal.record.failed, remote)
        if isinstance(step, Skip):
            journal.save(seen=after_hook(journal.record.seen, step.hook, remote), failed=None)
            self._note_start()
            return self._due_step(view)
        return step

    def _remote_state(self, view: View) -> RemoteState:
        local, failed = self._runner.journal.record.seen, self._runner.journal.record.failed
        unit = without_forgotten(view, self._name, local).units[self._name]
        return RemoteState(
            with_own_writes(unit, view.revision, self._runner.last_commit),
            view.machine.address,
            self._services.boot,
            update_status_due=self._timers.until_update(view) == 0,
            retry_due=failed is not None and self._timers.until_retry(view, failed) == 0,
            has_charm=self._has_charm(view),
        )

    def _deploy_charm(self, view: View) -> None:
        unit, journal = view.units[self._name], self._runner.journal
        if not self._runner.charm.exists():
            self._report_busy(view, "downloading the charm")
            journal.save(seen=journal.record.seen.with_first_charm(unit))
            self._services.charm_deployer.deploy(unit.charm, self._runner.charm)
            self._unpacked = Unpacked.read(self._runner.charm)

    def _take_new_charm(self, view: View, step: object) -> None:
        unit, failed = view.units[self._name], self._runner.journal.record.failed
        if takes_new_charm(step, failed, self._remote_state(view)):
            self._runner.journal.flush()
            self._report_busy(view, "downloading the charm")
            self._services.charm_deployer.upgrade(unit.charm, self._runner.charm)
            self._unpacked = Unpacked.read(self._runner.charm)

    def _run_under_lock(self) -> None:
        view = self._services.view  # it may have moved on during the wait for the lock
        if not self._may_run_in(view):
            return
        self._take_new_charm(view, step := self._choose(view))
        match step:
            case Hook() as hook:
                self._report(self._state_during(hook), view, hook.running_message)
                record, remote = self._runner.journal.record, self._remote_state(view)
                reason = self._causes.of(hook, record.seen, record.failed, remote)
                self._runner.run_hook(hook, view, after_hook(record.seen, hook, remote), reason)
                self._note_start()
                self._hooks_before_task += 1
                self._timers.note_run(hook)
            case TaskView() as task if not (task.parallel or task.execution_group):
                self._run_task(task, view)
            case LocalCommand():
                self._report_busy(view, "running commands")
                self._run_local_command(self._commands.popleft(), view)
                self._hooks_before_task = 0

    def _run_task(self, task: TaskView, view: View) -> None:
        hook = fired_hook(task)
        self._report_busy(view, hook.running_message if hook else f"running action {task.action}")
        self._runner.run_task(task, view)
        self._tasks_run.add(task.id)
        self._hooks_before_task = 0

    def _run_local_command(self, request: LocalCommand, view: View) -> None:
        result = CommandResult("failed", "the agent met a fault; see the unit's status")
        try:
            result = self._runner.run_command(request.command, view, request.relation)
        finally:
            request.result = result
            self._services.wake()

    def _change_membership(self, view: View, request: EnterRelation | LeaveRelation) -> None:
        due = self._services.api.call(request).due
        now = view.units[self._name].relations.get(request.relation)
        # Even when the request did nothing, asking again from this same view would be no use.
        outdated = now is not None and now.entered == isinstance(request, LeaveRelation)
        self._runner.due = max(due, view.revision + outdated)

    def _idle(self, view: View) -> None:
        if failed := self._runner.journal.record.failed:
            self._report("error", view, failure=failed.failure)
            timeout = self._timers.until_retry(view, failed)
        else:
            self._report("idle", view)
            timeout = self._timers.until_update(view)
        self._wait_for_change(view, timeout, lambda: bool(self._commands))

    def _wait_for_change(
        self, view: View, timeout: float | None = None, also: Callable[[], bool] = lambda: False
    ) -> None:
        self._services.wait(lambda: self._services.view is not view or also(), timeout)

    def _report_and_back_off(self, error: Exception, faults: int) -> None:
        """Stay in error until it is time to try again, or a user resolves or removes the unit."""
        known = isinstance(error, GrigriError | OSError)
        details = "" if known else traceback.format_exc(limit=-5)
        failure = HookFailure(AGENT_FAULT, str(error) if known else repr(error), details)
        self._services.log("ERROR", f"{failure.cause}\n{details}".strip(), unit_tag(self._name))
        since, deadline = self._services.view.revision, time.monotonic() + retry_delay(faults)
        life = (unit := self._services.view.units.get(self._name)) and unit.life
        while (unit := (view := self._services.view).units.get(self._name)) is not None:
            left = deadline - time.monotonic()
            resolved = unit.resolution and unit.resolution.revision > since
            if left <= 0 or resolved or unit.life != life or view.restored != self._history:
                return
            self._report("error", view, failure=failure)
            self._wait_for_change(view, left)

    def _state_during(self, step: object) -> AgentState:
        """As in Juju, or clients that wait for a spell of idleness might never see one."""
        is_routine = step == Hook("update-status") and not self._runner.journal.record.failed
        return "idle" if is_routine else "executing"

    def _report_busy(self, view: View, message: str, state: AgentState = "executing") -> None:
        if not self._runner.journal.record.failed:  # a unit in error stays so through its tasks
            self._report(state, view, message)

    def _report(
        self,
        state: AgentState,
        view: View,
        message: str = "",
        failure: HookFailure | None = None,
    ) -> None:
        # News of other units or of tasks leaves this one settled, and is not worth a request.
        if (unit := view.units.get(self._name)) is not self._seen[0]:
            self._seen = unit, view.revision
        charm = self._unpacked.url
        progress = UnitProgress(state, self._seen[1], message, failure, self._started, charm)
        if progress != self._reported:
            self._reported = progress
            self._services.outbox.report(self._name, progress)


class HookTimers:
    """One unit's. They start afresh with the agent."""

    def __init__(self) -> None:
        self._last_hook_at = self._status_updated_at = time.monotonic()
        self._jitter = random.uniform(0.8, 1.2)  # so that units do not all update at once

    def note_run(self, hook: Hook) -> None:
        self._last_hook_at = time.monotonic()
        if hook.kind in ("start", "update-status"):
            self._status_updated_at = self._last_hook_at

    def until_update(self, view: View) -> float:
        interval = parse_duration(view.model.config.get("update-status-hook-interval") or "5m")
        return max(0, self._status_updated_at + interval * self._jitter - time.monotonic())

    def until_retry(self, view: View, failed: Failed) -> float | None:
        if not view.model.config.get("automatically-retry-hooks", True):
            return None
        return max(0, self._last_hook_at + retry_delay(failed.attempts) - time.monotonic())


def reboot(services: Services) -> NoReturn:
    services.log("INFO", "rebooting, as a charm has asked")
    services.outbox.flush()
    systemctl = services.layout.systemctl
    asked = subprocess.run([systemctl, "reboot"], capture_output=True, text=True, check=False)
    if asked.returncode <= 0:  # the shutdown may have killed it
        services.wait(lambda: False, _LONGEST_SHUTDOWN)
    raise GrigriError(f"cannot reboot: {asked.stderr.strip() or 'the machine is still up'}")
