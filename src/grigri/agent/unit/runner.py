"""The hook runner: runs one unit's hooks, actions and commands. The caller holds their lock.

Whatever runs is journalled first, and its writes reach the controller only after its end is
journalled too. `settle` does the rest, whether the run ended just now or before a crash.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from grigri.agent.execution.commands import (
    CommandResult,
    failed_end,
    finish_task,
    interrupted_end,
    run_command,
    run_task,
)
from grigri.agent.execution.context import HookContext, Lease, RelationChoice, RunningAction
from grigri.agent.execution.databags import BagCache
from grigri.agent.execution.debugging import debug_wrapper
from grigri.agent.execution.environment import (
    hook_environment,
    relation_environment,
    task_environment,
    unit_environment,
)
from grigri.agent.execution.processes import Process, describe_exit, kill_context
from grigri.agent.execution.tmux_debugging import tmux_wrapper
from grigri.agent.logs import HookLog, LineSplitter
from grigri.agent.services import Services
from grigri.agent.unit.history import is_still_due, without_forgotten, writes_without_forgotten
from grigri.agent.unit.hook import Hook
from grigri.agent.unit.journal import Failed, Journal, Running, Unsent
from grigri.agent.unit.local_state import LocalState
from grigri.agent.unit.windows_scripts import with_windows_scripts
from grigri.domain.errors import GrigriError, Outdated, Unauthenticated
from grigri.domain.faults import INJECTED_FAILURE, Fault
from grigri.domain.names import unit_tag
from grigri.domain.status import HookFailure, HookRun
from grigri.domain.tasks import EXEC_ACTION, HOOK_ACTION_PREFIX
from grigri.wire.codec import decode
from grigri.wire.faults import TriggerFault
from grigri.wire.hooks import CommitHook, Committed, HookWrites, SetStatus
from grigri.wire.leadership import ResignLeadership
from grigri.wire.view import TaskView, UnitView, View

if TYPE_CHECKING:
    from grigri.agent.preloading.preloader import Preloader

_ERROR_BYTES = 4096  # of the end of an action's stderr, where a shell says why it stopped
_STATUS_DURING = {
    "stop": "stopping charm software",
    "remove": "cleaning up prior to charm deletion",
}


def fired_hook(task: TaskView) -> Hook | None:
    """The hook that the task stands for, if `fire` asked for it."""
    is_hook = task.action.startswith(HOOK_ACTION_PREFIX)
    return decode(Hook, task.parameters["hook"]) if is_hook else None


def lost_context(hook: Hook, unit: UnitView) -> str:
    """What has changed since `fire` was accepted, so that the unit could not have this hook."""
    if hook.kind == "leader-elected" and not unit.leader:
        return "the unit lost the lead"
    if hook.storage and hook.storage not in unit.storage:
        return f"storage {hook.storage} was detached"
    if hook.relation is None:
        return ""
    relation = unit.relations.get(hook.relation)
    if relation is None or not relation.entered:
        return f"the unit left relation {hook.relation}"
    if hook.remote_unit and hook.remote_unit not in relation.members:
        return f"{hook.remote_unit} left relation {hook.relation}"
    return ""


class Runner:
    def __init__(self, services: Services, unit: str) -> None:
        self._services = services
        self._unit = unit
        self._bags = BagCache()
        self._lease = Lease()
        self._began: float | None = None  # unknown for a hook that began before the agent did
        self.charm = services.layout.unit(unit).charm
        self.journal = Journal(services.layout.unit(unit).journal)
        self.due = 0  # nothing may run from a view before this revision
        self.last_commit = Committed(0)

    def run_hook(self, hook: Hook, view: View, local_after: LocalState, reason: str = "") -> None:
        if message := _STATUS_DURING.get(hook.kind):
            self.journal.flush()
            self._services.api.call(SetStatus(self._unit, "maintenance", message))
        program = self._program("hooks", hook.name)
        if program is None:
            self.journal.save_soon(seen=local_after, failed=None)
            return
        context = self._context(view, hook)
        running = Running(context.id, view.revision, hook, cause=reason)
        fault = self._trigger_fault(hook, context)
        context.calls_until_kill = fault.at_call if fault else 0
        self.journal.save(running=running)
        self._began = time.monotonic()
        with self._services.tools.serving(context):
            cause = self._execute(program, hook, context)
        writes = self._close(context)
        if fault and (context.is_killed or not (cause or context.reboot == "now")):
            self._end_by_fault(fault, hook, running, writes)
        elif context.reboot == "now":  # the hook is still due, so it runs again
            local = replace(self.journal.record.seen, interrupted=hook)
            self.journal.save(running=None, failed=None, seen=local, reboot_in=self._services.boot)
            self._log_run(running, interrupted=True)
        elif cause:
            self._fail(running, cause, context.log.tail)
        elif writes == HookWrites() and not context.reboot:
            self._succeed(running, local_after)
        else:
            self._end(Unsent(writes, local_after, reboot=bool(context.reboot)))

    def _trigger_fault(self, hook: Hook, context: HookContext) -> Fault | None:
        """The injected fault that interrupts this run. A retry is spared, so that it can end."""
        for number, fault in () if self.journal.record.failed else context.unit.faults.items():
            if fault.interrupts and fault.matches(hook.name):
                history = context.view.restored
                request = TriggerFault(self._unit, number, hook.name, context.id, history)
                self.journal.flush()
                if self._services.api.call(request):
                    return fault
        return None

    def _end_by_fault(self, fault: Fault, hook: Hook, running: Running, writes: HookWrites) -> None:
        """As if the agent had died before it recorded the hook, which Juju takes for a failure."""
        cause = f"{INJECTED_FAILURE} {fault.kind}"
        if fault.kind == "kill-hook":
            kill_context(running.context)
            self._log_run(running, cause)
        elif self._end(Unsent(writes)):
            return  # Its writes were refused, so it has failed by itself.
        failure = HookFailure(hook.name, cause, relation=hook.relation)
        self.journal.save(running=None, failed=Failed(hook, failure, running.revision, attempts=0))

    def resign(self, handover: int, view: View) -> None:
        self._lease = Lease()
        due = self._services.api.call(ResignLeadership(self._unit, handover, view.restored)).due
        self.due = max(due, view.revision + 1)

    def run_task(self, task: TaskView, view: View) -> None:
        if hook := fired_hook(task):
            self._fire(hook, task, view)
            return
        program = None if task.action == EXEC_ACTION else self._program("actions", task.action)
        run = partial(
            run_task, self._services, task, self.charm, program=program, start=self._start
        )
        context = self._context(view, None)
        context.action = RunningAction(task)
        self._run_shell(context, run, task.id)

    def _fire(self, hook: Hook, task: TaskView, view: View) -> None:
        """It runs as a task, so the resolver's state stays as it is, however the hook ends."""
        if cause := lost_context(hook, view.units[self._unit]):
            refusal = CommandResult("failed", f"it did not run, as {cause} before its turn")
            self._run_shell(self._context(view, None), lambda _: refusal, task.id)
            return
        program, context = self._program("hooks", hook.name), self._context(view, hook)
        run = partial(
            run_task, self._services, task, self.charm, program=program, start=self._start
        )
        self._began = time.monotonic()
        result = self._run_shell(context, run, task.id)
        if program and result.status != "cancelled":
            failure = "" if result.status == "completed" else result.message
            self._log_run(Running(context.id, hook=hook, cause="fired"), failure)

    @property
    def wants_reboot(self) -> bool:
        return self.journal.record.reboot_in == self._services.boot

    def run_command(
        self, command: str, view: View, relation: RelationChoice | None
    ) -> CommandResult:
        context = self._context(view, None)
        try:
            if relation:
                context.choose(relation)
        except GrigriError as error:
            return CommandResult("failed", str(error))
        return self._run_shell(context, partial(run_command, self._services, command, self.charm))

    def settle(self) -> str:
        """Bring what the journal shows as running to its end. Gives the cause if it failed."""
        record = self.journal.record
        running, unsent = record.running, record.unsent
        if running is None:
            return ""
        if unsent is None:
            kill_context(running.context)
        if not (view := self._services.view).follows(running.revision):
            self._drop_writes(running, unsent.seen if unsent else None, view)
            return "the controller was restored from a backup while it was running"
        if unsent is None and running.hook and view.machine.stopped_at > running.revision:
            # The stop cut it off, which is no fault of the charm's. It is still due.
            self.journal.save(running=None, seen=replace(record.seen, interrupted=running.hook))
            self._log_run(running, interrupted=True)
            return ""
        if unsent is None:
            cause = "the agent stopped while it was running"
            end = None if running.task is None else interrupted_end(running.task)
        else:
            cause = self._commit(record.sequence, unsent.writes, view.restored)
            end = unsent.task_end
            if cause and end:
                end = failed_end(end, cause)
        if end:
            finish_task(self._services, end, view.restored)
        if cause:
            self._fail(running, cause)
        else:
            if unsent and unsent.reboot:
                self.journal.save(reboot_in=self._services.boot)
            self._succeed(running, (unsent and unsent.seen) or record.seen)
        return cause

    def _drop_writes(self, running: Running, local_after: LocalState | None, view: View) -> None:
        """A hook that is still due runs again. Any other counts, so that later ones undo it."""
        hook, local, boot = running.hook, self.journal.record.seen, self._services.boot
        if hook and local_after and not is_still_due(hook, local, view, self._unit, boot):
            self._succeed(running, local_after)
        else:
            self.journal.save(running=None, unsent=None)
            self._log_run(running, interrupted=True)

    def _program(self, folder: str, name: str) -> list[str] | None:
        if wrapper := debug_wrapper(self.charm.parent, name) or tmux_wrapper(self._unit, name):
            return wrapper
        programs = (self.charm / "dispatch", self.charm / folder / name)
        return next(([str(path)] for path in programs if path.exists()), None)

    def _start(self, argv: Sequence[str], folder: Path, environment: dict[str, str]) -> Process:
        if self._services.view.model.config.get("preload-hooks"):
            return Process(argv, folder, environment, self._preloader.start)
        return Process(argv, folder, environment)

    @cached_property
    def _preloader(self) -> "Preloader":
        from grigri.agent.preloading.preloader import Preloader  # Most agents never need it.

        return Preloader(self._services, self._unit)

    def _run_shell(
        self,
        context: HookContext,
        run: Callable[[dict[str, str]], CommandResult],
        task: int | None = None,
    ) -> CommandResult:
        action = context.action
        self.journal.save(running=Running(context.id, context.view.revision, task=task))
        with self._services.tools.serving(context):
            result = run(self._environment(context))
        writes = self._close(context)
        completed = result.status == "completed"  # `action-fail` does not undo its writes
        if action:
            result.values = action.results
            if result.status == "failed" and action.task.action != EXEC_ACTION:
                output = result.stderr.kept[-_ERROR_BYTES:].decode(errors="replace")
                result.message = with_windows_scripts(result.message, self.charm, output)
            if action.failure and result.status != "aborted":
                result.status, result.message = "failed", action.failure
        end = None if task is None else result.as_end_of(task)
        kept = writes if completed and context.reboot != "now" else HookWrites()
        if cause := self._end(Unsent(kept, task_end=end, reboot=bool(context.reboot))):
            result.status, result.message = "failed", cause
        return result

    def _context(self, view: View, hook: Hook | None) -> HookContext:
        local, log = self.journal.record.seen, HookLog(self._services.agent_log, self._unit)
        api, layout = self._services.api, self._services.layout
        view = without_forgotten(view, self._unit, local)
        return HookContext(self._unit, view, local, hook, api, self._bags, log, layout, self._lease)

    def _environment(self, context: HookContext) -> dict[str, str]:
        layout, controller = self._services.layout, self._services.api.credential.addresses
        variables = unit_environment(context.view, self._unit, context.id, layout, controller)
        if context.action:
            variables |= task_environment(context.action.task)
        if context.relation:
            variables |= relation_environment(context.relation, context.remote_unit)
        if context.hook:
            variables |= hook_environment(context.hook, context.unit, context.view.model.uuid)
        return variables

    def _execute(self, program: list[str], hook: Hook, context: HookContext) -> str:
        """Gives the cause if the hook failed."""
        environment = self._environment(context)
        try:
            process = self._start(program, self.charm, environment)
        except OSError as error:
            cause = f"cannot run {program[0]}: {(error.strerror or str(error)).lower()}"
            return f"{cause}; check its #! line, its line endings and its mode"
        stdout = LineSplitter(partial(context.log.write, "DEBUG", hook.name))
        stderr = LineSplitter(partial(context.log.write, "WARNING", hook.name))
        # Or a stuck hook would hold the machine lock after its unit was removed by force.
        with self._services.killing_if(self._is_unwanted, process.kill):
            code = process.wait(stdout.feed, stderr.feed)
        stdout.close()
        stderr.close()
        if not code:
            return ""
        return with_windows_scripts(describe_exit(code), self.charm, context.log.tail)

    def _is_unwanted(self) -> bool:
        return self._unit not in self._services.wanted_units

    def _close(self, context: HookContext) -> HookWrites:
        writes = writes_without_forgotten(context.close(), self.journal.record.seen)
        self.due = max(self.due, context.due)
        return writes

    def _end(self, unsent: Unsent) -> str:
        self.journal.save(unsent=unsent, sequence=self.journal.record.sequence + 1)
        return self.settle()

    def _commit(self, sequence: int, writes: HookWrites, history: int) -> str:
        if writes == HookWrites():
            return ""
        try:
            committed = self._services.api.call(CommitHook(self._unit, sequence, writes, history))
        except (Unauthenticated, Outdated):
            raise
        except GrigriError as error:
            return f"cannot commit its writes: {error}"
        # A unit is never more than one commit ahead of its view.
        self.due = max(self.due, self.last_commit.due, 0 if committed.bags else committed.due)
        self.last_commit = committed
        for relation, bags in committed.bags.items():
            self._bags.keep(relation, bags)
        return ""

    def _succeed(self, running: Running, local: LocalState) -> None:
        failed = None if running.hook else self.journal.record.failed
        self.journal.save_soon(running=None, unsent=None, seen=local, failed=failed)
        self._log_run(running)

    def _fail(self, running: Running, cause: str, output: str = "") -> None:
        failed = self.journal.record.failed
        if hook := running.hook:
            attempts = failed.attempts + 1 if failed else 1
            failure = HookFailure(hook.name, cause, output, hook.relation)
            failed = Failed(hook, failure, running.revision, attempts)
            self._log_run(running, cause)
        self.journal.save(running=None, unsent=None, failed=failed)

    def _log_run(self, running: Running, failure: str = "", *, interrupted: bool = False) -> None:
        if running.hook is None:
            return
        seconds = None if self._began is None else time.monotonic() - self._began
        run = HookRun(running.hook.name, seconds, failure, running.cause, interrupted)
        tag = unit_tag(self._unit)
        if run.failure:
            self._services.log("ERROR", f'hook "{run.name}" failed: {run.failure}', tag, run)
        elif interrupted:
            self._services.log("INFO", f'hook "{run.name}" was interrupted', tag, run)
        else:
            took = "" if run.seconds is None else f" in {run.seconds:.2f}s"
            self._services.log("INFO", f'ran "{run.name}" hook{took}', tag, run)
