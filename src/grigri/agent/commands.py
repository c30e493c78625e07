"""Running a user's shell command or a charm's action, and its end as a task in Juju's form."""

import base64
import contextlib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grigri.agent.locks import FairLock
from grigri.agent.processes import Process, describe_exit, spawn
from grigri.agent.services import Services
from grigri.domain.errors import NotFound, quoted
from grigri.domain.tasks import EXEC_ACTION, MAX_OUTPUT_BYTES, TaskEnd
from grigri.wire.agent import FinishTask, StartTask
from grigri.wire.view import TaskView

_NANOSECONDS = 1e9


@dataclass
class CommandResult:
    status: TaskEnd = "completed"  # whatever its exit code, if it ran to its end
    message: str = ""
    code: int | None = None
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    values: dict[str, Any] = field(default_factory=dict)  # from `action-set`

    def as_end_of(self, task: int) -> FinishTask:
        results = self.values | ({} if self.code is None else {"return-code": self.code})
        for name, output in (("stdout", self.stdout), ("stderr", self.stderr)):
            try:
                results |= {name: output.decode()} if output else {}
            except UnicodeDecodeError:
                results |= {name: base64.b64encode(output).decode(), f"{name}-encoding": "base64"}
        return FinishTask(task, self.status, results, self.message)


def cut_off(task: int) -> FinishTask:
    return FinishTask(task, "failed", message="the agent stopped while the task was running")


def finish_task(services: Services, end: FinishTask) -> None:
    with contextlib.suppress(NotFound):  # it has gone with its receiver
        services.link.call(end)


def lock_for(services: Services, task: TaskView) -> FairLock:
    """Its group's, one that nothing else wants if it is parallel, or else the machine lock."""
    if task.execution_group:
        return services.group_locks[task.execution_group]
    return FairLock() if task.parallel else services.machine_lock


def run_task(
    services: Services,
    task: TaskView,
    folder: Path,
    environment: dict[str, str],
    program: Sequence[str] | None = None,
    user: str = "",
) -> CommandResult:
    """`program` is the charm's for an action, if it has one."""

    def unwanted() -> bool:
        return not any(each.id == task.id and not each.aborting for each in services.view.tasks)

    if not services.link.call(StartTask(task.id)):
        return CommandResult("cancelled")
    if task.action == EXEC_ACTION:
        command = task.parameters["command"]
        timeout = (task.parameters.get("timeout") or 0) / _NANOSECONDS
        return run_command(services, command, folder, environment, timeout, unwanted, user)
    if program is None:
        return CommandResult("failed", f"action {quoted(task.action)} not implemented by the charm")
    result = _run(services, program, folder, environment, 0, unwanted)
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
) -> CommandResult:
    result = CommandResult()

    def supervise(process: Process) -> None:
        in_time = services.wait(lambda: result.code is not None or unwanted(), timeout or None)
        if result.code is None:
            result.status = "aborted" if in_time else "failed"
            result.message = "aborted" if in_time else f"timed out after {timeout:g}s"
            process.kill()

    try:
        process = Process(argv, folder, environment)
    except OSError as error:
        return CommandResult("failed", f"cannot run {argv[0]}: {error.strerror}")
    spawn(lambda: supervise(process))
    code = process.wait(_keeper(result.stdout), _keeper(result.stderr))
    result.code = code if code >= 0 else 128 - code
    services.wake()
    return result


def _keeper(output: bytearray) -> Callable[[bytes], None]:
    return lambda chunk: output.extend(chunk[: MAX_OUTPUT_BYTES - len(output)])
