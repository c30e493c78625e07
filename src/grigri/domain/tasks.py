"""Tasks: commands and actions that a user asks a unit or a machine to run."""

from dataclasses import dataclass
from typing import Literal

# The action that `exec` runs. Its parameters are "command" and "timeout" (nanoseconds, 0: none).
EXEC_ACTION = "juju-exec"

# A task's stdout and its stderr are each cut to this many bytes.
MAX_OUTPUT_BYTES = 4 * 1024 * 1024

TaskEnd = Literal["completed", "failed", "cancelled", "aborted"]
TaskState = Literal["pending", "running", "aborting"] | TaskEnd
UNFINISHED: tuple[TaskState, ...] = ("pending", "running", "aborting")


@dataclass(frozen=True)
class TaskMessage:
    time: float
    message: str
