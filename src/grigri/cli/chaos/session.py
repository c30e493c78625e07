"""A model under a chaos test: running commands on it, and judging it.

A step acts only by running grigri's own command lines, and those are what a failure prints. So what
is printed cannot differ from what was done.
"""

import io
import math
import shlex
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout

from grigri.cli import catalog
from grigri.cli.chaos.check import Check
from grigri.cli.chaos.verdict import Finding, last_words, status_difference
from grigri.cli.parsing import parse
from grigri.cli.render.task_results import printed_streams
from grigri.client import Client, waiting
from grigri.client.hook_runs import HookFeed
from grigri.client.tasks import follow_tasks, late_receivers
from grigri.domain.errors import GrigriError
from grigri.domain.faults import INJECTED_FAILURE, MAX_SECONDS
from grigri.domain.names import application_of
from grigri.wire.snapshot import ModelSnapshot, ReadSnapshot
from grigri.wire.tasks import FireHook

_PAUSE = 1.0
_WAIT = "grigri wait"
_TIME_LIMITS = {
    "fire": "wait",
    **dict.fromkeys(("wait", "stop-machine", "start-machine", "set-leader"), "timeout"),
}


class Found(Exception):
    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.summary)
        self.finding = finding


class Session:
    """Whatever acts or judges raises `Found` when the model does not recover."""

    def __init__(self, client: Client, check: Check | None, timeout: float, grace: float) -> None:
        self.client = client
        self.check = check
        self.timeout = timeout
        self._grace = grace
        self.commands: list[str] = []  # since the last `take_commands`
        self._hooks = HookFeed(client)
        self.baseline = self.read()

    def read(self) -> ModelSnapshot:
        return self.client.call(ReadSnapshot())

    def take_baseline(self) -> ModelSnapshot:
        """The statuses that the model must come back to. It has settled."""
        self._update_status()
        self.baseline = self.read()
        self.verify()
        return self.baseline

    def forget_hooks(self) -> None:
        self._hooks = HookFeed(self.client)

    def take_commands(self) -> tuple[str, ...]:
        commands, self.commands = self.commands, []
        return tuple(commands)

    def run(self, name: str, *words: str) -> None:
        self.commands.append(shlex.join(("grigri", name, *words)))
        command, output = catalog.load(name), io.TextIOWrapper(buffer := io.BytesIO())
        options = [f"--model={self.client.controller}:{self.client.model}"]
        if flag := _TIME_LIMITS.get(name):
            options.append(f"--{flag}={math.ceil(self.timeout)}s")
        if name == "inject-fault":  # It must last for its whole step, which then clears it.
            options.append(f"--duration={MAX_SECONDS:.0f}s")
        try:
            with redirect_stdout(output), redirect_stderr(output):
                command.run(parse(command, [*options, *words]))
        except waiting.TimedOut as error:
            self._check_hooks()
            raise Found(Finding("not-settled", error.cause)) from None
        except GrigriError:
            self._check_hooks(buffer.getvalue() if name == "fire" else b"")
            raise  # No hook failed, so it is no fault of a charm's.

    def settle(self) -> None:
        if self.commands[-1:] == [_WAIT]:
            self.commands.pop()
        self.run("wait")
        self._check_hooks()

    def verify(self) -> None:
        self.expect(lambda now: status_difference(self.baseline, now) or self._run_check())

    def expect(self, judge: Callable[[ModelSnapshot], Finding | None]) -> ModelSnapshot:
        """Charms may put things right, or notice them, in update-status. So that runs first."""
        self.settle()
        deadline = time.monotonic() + self._grace
        while True:
            self._update_status()
            if (finding := judge(now := self.read())) is None:
                return now
            if (left := deadline - time.monotonic()) <= 0:
                raise Found(finding)
            time.sleep(min(left, _PAUSE))

    def _update_status(self) -> None:
        """On all units at once. It counts among the commands only where it made a difference."""
        before, earlier = self.read(), self.take_commands()
        started = [self.client.call(FireHook(name, "update-status")) for name in before.units]
        deadline = time.monotonic() + self.timeout
        tasks = [t for each in started for t in follow_tasks(self.client, each.tasks, deadline)]
        failed = [task for task in tasks if task.status != "completed"]
        try:
            if late := late_receivers(tasks):
                summary = f"update-status of {late[0]} did not end within {self.timeout:g}s"
                raise Found(Finding("not-settled", summary))
            self.run("wait")
            self._check_hooks(b"".join(printed_streams(failed[0])) if failed else b"")
        finally:
            changed = [task.receiver for task in failed] + _changed_units(before, self.read())
            fired = [f"grigri fire {name} update-status" for name in dict.fromkeys(changed)]
            self.commands = [*earlier, *fired, *[_WAIT] * bool(fired)]

    def _run_check(self) -> Finding | None:
        finding = self.check.run() if self.check else None
        if self.check and not finding:
            self.settle()  # A check may cause hooks, as when it runs an action.
        self._check_hooks()
        return finding

    def _check_hooks(self, output: bytes = b"") -> None:
        """The log has even a failure that a retry has since put right."""
        for event in self._hooks.read():
            if (run := event.run).failure and not run.failure.startswith(INJECTED_FAILURE):
                summary = f'hook "{run.name}" of {event.unit} failed: {run.failure}'
                name, said = application_of(event.unit), last_words(output)
                raise Found(Finding("hook-failed", summary, name, run.name, output=said))


def _changed_units(before: ModelSnapshot, now: ModelSnapshot) -> list[str]:
    return [
        name
        for name, unit in now.units.items()
        if name in before.units and unit.workload.state != before.units[name].workload.state
    ]
