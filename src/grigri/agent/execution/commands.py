"""Tasks: running a shell command or a charm's action, and reporting its result in Juju's form."""

import base64
import codecs
import contextlib
import json
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from grigri.agent.execution.processes import Process, describe_exit
from grigri.agent.locks import FairLock
from grigri.agent.services import Services
from grigri.domain.errors import GrigriError, NotFound, Outdated, quoted
from grigri.domain.tasks import EXEC_ACTION, HOOK_ACTION_PREFIX, MAX_OUTPUT_BYTES, TaskEnd
from grigri.wire.agent import FinishTask, StartTask
from grigri.wire.requests import MAX_REQUEST_BYTES
from grigri.wire.view import TaskView

_NANOSECONDS = 1e9
# JSON takes six bytes for a NUL, and the request needs room for an action's own results too.
_MAX_ESCAPED_BYTES = MAX_REQUEST_BYTES - 4 * 2**20
_LINGER = 2.0  # seconds for a child such as `>(tee log)` to pass on the last of the output

Start = Callable[[Sequence[str], Path, dict[str, str]], Process]


@dataclass
class Output:
    """One stream of a program's: its start, and how long all of it was."""

    kept: bytearray = field(default_factory=bytearray)
    size: int = 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self.kept += chunk[: MAX_OUTPUT_BYTES - len(self.kept)]

    @property
    def is_truncated(self) -> bool:
        return self.size > len(self.kept)

    def as_results(self, name: str) -> dict[str, str]:
        try:
            # Half a character at the cut does not make the text before it binary.
            text = codecs.getincrementaldecoder("utf-8")().decode(self.kept, not self.is_truncated)
        except UnicodeDecodeError:
            return self.in_base64(name)
        return {name: text} if text else {}

    def in_base64(self, name: str) -> dict[str, str]:
        encoded = base64.b64encode(self.kept).decode()
        return {name: encoded, f"{name}-encoding": "base64"} if encoded else {}


@dataclass
class CommandResult:
    status: TaskEnd = "completed"  # whatever its exit code, if it ran to its end
    message: str = ""
    code: int | None = None
    stdout: Output = field(default_factory=Output)
    stderr: Output = field(default_factory=Output)
    values: dict[str, Any] = field(default_factory=dict)  # from `action-set`

    @property
    def truncation(self) -> str:
        """What is missing from its output, if anything is."""
        streams = (("stdout", self.stdout), ("stderr", self.stderr))
        cut = " and ".join(
            f"{each.size} bytes of {name}" for name, each in streams if each.is_truncated
        )
        return cut and (
            f"the output is cut: it wrote {cut}, past the limit of {MAX_OUTPUT_BYTES >> 20} MiB; "
            "use 'grigri ssh', or write to a file and fetch that with 'grigri scp'"
        )

    def as_end_of(self, task: int) -> FinishTask:
        results = self.values | ({} if self.code is None else {"return-code": self.code})
        streams = self.stdout.as_results("stdout") | self.stderr.as_results("stderr")
        if len(json.dumps(streams)) > _MAX_ESCAPED_BYTES:
            streams = self.stdout.in_base64("stdout") | self.stderr.in_base64("stderr")
        end = FinishTask(task, self.status, results | streams, self.message)
        return failed_end(end, self.truncation) if self.truncation else end


def failed_end(end: FinishTask, cause: str) -> FinishTask:
    """The end of a task whose work is lost. Many clients look only at its return code."""
    return FinishTask(
        end.id,
        "aborted" if end.status == "aborted" else "failed",
        end.results | {"return-code": end.results.get("return-code") or 1},
        "; ".join(filter(None, (cause, end.message))),
    )


def interrupted_end(task: int) -> FinishTask:
    return FinishTask(task, "failed", message="the agent stopped while the task was running")


def finish_task(services: Services, end: FinishTask, history: int) -> None:
    with contextlib.suppress(NotFound, Outdated):  # it has gone with its receiver or its history
        try:
            services.api.call(replace(end, history=history))
        except GrigriError as error:
            cause = f"the controller refused the task's results: {error}"
            refused = failed_end(FinishTask(end.id, end.status), cause)
            services.api.call(replace(refused, history=history))


def lock_for(services: Services, task: TaskView) -> FairLock:
    """Its group's, one that nothing else wants if it is parallel, or else the machine lock."""
    if task.execution_group:
        return services.group_locks[task.execution_group]
    return FairLock(services.activity) if task.parallel else services.machine_lock


def run_task(
    services: Services,
    task: TaskView,
    folder: Path,
    environment: dict[str, str],
    program: Sequence[str] | None = None,
    user: str = "",
    start: Start = Process,
) -> CommandResult:
    """`program` is the charm's for an action or a fired hook, if it has one. `start` starts it."""

    def unwanted() -> bool:
        return task.id not in services.wanted_tasks or task.history != services.view.restored

    if not services.api.call(StartTask(task.id, task.history)):
        return CommandResult("cancelled")
    is_hook = task.action.startswith(HOOK_ACTION_PREFIX)
    has_timeout = is_hook or task.action == EXEC_ACTION  # An action's parameters are its own.
    timeout = (task.parameters.get("timeout") or 0) / _NANOSECONDS if has_timeout else 0
    if task.action == EXEC_ACTION:
        command = task.parameters["command"]
        return run_command(services, command, folder, environment, timeout, unwanted, user)
    if program is None and is_hook:  # Every hook is optional.
        skipped = CommandResult(code=0)
        skipped.stderr.add(f"The charm has no {task.action}, so nothing ran\n".encode())
        return skipped
    if program is None:
        return CommandResult("failed", f"action {quoted(task.action)} not implemented by the charm")
    result = _run(services, program, folder, environment, timeout, unwanted, start)
    if result.code and result.status == "completed":
        result.status, result.message = "failed", describe_exit(result.code)
    return result


def run_command(
    services: Services,
    command: str,
    folder: Path,
    environment: dict[str, str],
    timeout: float = 0,
    unwanted: Callable[[], bool] = lambda: False,
    user: str = "",
) -> CommandResult:
    shell = shutil.which("bash", path="/usr/bin:/bin") or "/bin/sh"
    place = None if user else services.layout.home  # which only the agent can enter
    try:
        # A file keeps the command out of argv, whose size is limited and which anyone can read.
        with tempfile.NamedTemporaryFile(dir=place, prefix="command-") as script:
            script.write(command.encode(errors="surrogateescape"))
            script.flush()
            argv = [shell, script.name]
            if user:
                shutil.chown(script.name, user)
                argv = ["setpriv", "--reuid", user, "--regid", user, "--init-groups", *argv]
            return _run(services, argv, folder, environment, timeout, unwanted)
    except OSError as error:
        return CommandResult("failed", f"cannot run the command: {error}")


def _run(
    services: Services,
    argv: Sequence[str],
    folder: Path,
    environment: dict[str, str],
    timeout: float,
    unwanted: Callable[[], bool],
    start: Start = Process,
) -> CommandResult:
    result = CommandResult()

    def stop(status: TaskEnd, message: str) -> None:
        if not process.ended:
            result.status, result.message = status, message
            process.kill()

    try:
        process = start(argv, folder, environment)
    except OSError as error:
        return CommandResult("failed", f"cannot run {argv[0]}: {error.strerror}")
    timer = threading.Timer(timeout, stop, ("failed", f"timed out after {timeout:g}s"))
    timer.daemon = True
    if timeout:
        timer.start()
    try:
        with services.killing_if(unwanted, partial(stop, "aborted", "aborted")):
            code = process.wait(result.stdout.add, result.stderr.add, linger=_LINGER)
    finally:
        timer.cancel()
    result.code = code if code >= 0 else 128 - code
    return result
