"""Running a user's shell command, and its end as a task in Juju's form."""

import base64
import contextlib
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grigri.agent.processes import Process, spawn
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

    def as_end_of(self, task: int) -> FinishTask:
        results: dict[str, Any] = {} if self.code is None else {"return-code": self.code}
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


def run_task(
    services: Services, task: TaskView, folder: Path, environment: dict[str, str]
) -> CommandResult:
    def unwanted() -> bool:
        return not any(each.id == task.id and not each.aborting for each in services.view.tasks)

    if not services.link.call(StartTask(task.id)):
        return CommandResult("cancelled")
    if task.action != EXEC_ACTION:
        return CommandResult("failed", f"this agent cannot run the action {quoted(task.action)}")
    timeout = (task.parameters.get("timeout") or 0) / _NANOSECONDS
    return run_command(services, task.parameters["command"], folder, environment, timeout, unwanted)


def run_command(
    services: Services,
    command: str,
    folder: Path,
    environment: dict[str, str],
    timeout: float = 0,
    unwanted: Callable[[], bool] = lambda: False,
) -> CommandResult:
    result = CommandResult()

    def supervise(process: Process) -> None:
        in_time = services.wait(lambda: result.code is not None or unwanted(), timeout or None)
        if result.code is None:
            result.status = "aborted" if in_time else "failed"
            result.message = "aborted" if in_time else f"timed out after {timeout:g}s"
            process.kill()

    shell = shutil.which("bash", path="/usr/bin:/bin") or "/bin/sh"
    try:
        # A file keeps the command out of argv, whose size is limited and which anyone can read.
        with tempfile.NamedTemporaryFile(dir=services.layout.home, prefix="command-") as script:
            script.write(command.encode(errors="surrogateescape"))
            script.flush()
            process = Process([shell, script.name], folder, environment)
            spawn(lambda: supervise(process))
            code = process.wait(_keeper(result.stdout), _keeper(result.stderr))
    except OSError as error:
        return CommandResult("failed", f"cannot run the command: {error}")
    result.code = code if code >= 0 else 128 - code
    services.wake()
    return result


def _keeper(output: bytearray) -> Callable[[bytes], None]:
    return lambda chunk: output.extend(chunk[: MAX_OUTPUT_BYTES - len(output)])
