"""Tasks: commands and actions that a user asks a unit or a machine to run."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen

# The action that `exec` runs. Its parameters are "command" and "timeout" (nanoseconds, 0: none).
EXEC_ACTION = "juju-exec"
# Begins the action that `fire` runs, which ends with a hook's name. Its parameters are "timeout",
# and "hook", with the fields of the agent's `Hook`.
HOOK_ACTION_PREFIX = "hooks/"

# A task that writes more than this to its stdout or its stderr has failed.
MAX_OUTPUT_BYTES = 16 * 1024 * 1024
MAX_LOG_MESSAGES = 1000
MAX_KEY_DEPTH = 32

# In a unit's home: where `debug-hooks` and the agent meet.
DEBUG_FOLDER = "debug"

TaskEnd = Literal["completed", "failed", "cancelled", "aborted"]
TaskState = Literal["pending", "running", "aborting"] | TaskEnd
UNFINISHED: tuple[TaskState, ...] = ("pending", "running", "aborting")


@frozen
class TaskMessage:
    time: float
    message: str


def operation_status(tasks: Collection[TaskState]) -> TaskState:
    """An operation is as far from done, or as badly ended, as the worst of its tasks."""
    if set(tasks) == {"pending"}:
        return "pending"
    if any(state in UNFINISHED for state in tasks):
        return "running"
    worst_first: tuple[TaskState, ...] = ("failed", "aborted", "cancelled")
    return next((state for state in worst_first if state in tasks), "completed")


def set_nested(mapping: dict[str, Any], keys: Sequence[str], value: object) -> None:
    """Set what a dotted key names. A plain value that is in the way gives place to a mapping."""
    if len(keys) > MAX_KEY_DEPTH:
        raise Invalid(f"the key {quoted('.'.join(keys))} has more than {MAX_KEY_DEPTH} parts")
    for key in keys[:-1]:
        if not isinstance(mapping.get(key), dict):
            mapping[key] = {}
        mapping = mapping[key]
    mapping[keys[-1]] = value
