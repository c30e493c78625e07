"""Statuses. One that grigri sets cannot wait or fail without a reason; a charm's is its own."""

from collections.abc import Iterable
from typing import Literal

from grigri.domain.frozen import frozen

Life = Literal["alive", "dying"]
WorkloadState = Literal["unknown", "maintenance", "waiting", "blocked", "active"]

MAX_MESSAGE_LENGTH = 8192
FINISHED_MARK = "finished"  # a file in the folder of a dying unit that has run its last hook

_NEEDS_NO_REASON = {"started", "running", "idle", "available", "joined"}
_WORST_FIRST = ("error", "blocked", "maintenance", "waiting", "active", "terminated", "unknown")


@frozen
class StatusInfo:
    """Any status, whoever set it."""

    state: str
    message: str
    since: float


@frozen
class Status(StatusInfo):
    def __post_init__(self) -> None:
        if self.state not in _NEEDS_NO_REASON and not self.message.strip():
            raise ValueError(f"the status {self.state!r} needs its reason")


@frozen
class CharmStatus(StatusInfo):
    state: WorkloadState


# Stands for the hook's name when it is the agent that failed, outside any hook.
AGENT_FAULT = "agent"
# An agent's message, by which `why` knows that the unit waits for another.
WAITING_FOR_LOCK = "waiting for the machine lock"
# That of the unit that has run `juju-reboot`, which is its entry in the status log.
REBOOTING = "rebooting"
_HELD = "held before"


@frozen
class HookFailure:
    hook: str  # like "db-relation-changed"
    cause: str  # like "exit status 1"
    output: str = ""  # the last lines that it printed or logged as errors
    relation: int | None = None  # if it is a relation's hook

    @property
    def message(self) -> str:
        return f'hook failed: "{self.hook}"'

    @staticmethod
    def hook_in(message: str) -> str:
        """The hook that such a message names."""
        return message.partition('"')[2].removesuffix('"')

    @property
    def summary(self) -> str:
        """With the cause, and the last line of the output."""
        # Messages go on after it, so it loses a full stop.
        last_words = self.output.strip().rpartition("\n")[2].strip().rstrip(".")
        return ": ".join(filter(None, [self.message, self.cause, last_words]))


@frozen
class HookRun:
    """A hook that has ended."""

    name: str  # like "db-relation-changed"
    seconds: float | None = None  # unknown if it began before its agent did
    failure: str = ""  # like "exit status 1"
    cause: str = ""  # why it ran, like "config changed: port"
    interrupted: bool = False  # by a reboot, a stop or a restore, so that it does not count

    @property
    def result(self) -> Literal["ok", "failed", "interrupted"]:
        return "failed" if self.failure else "interrupted" if self.interrupted else "ok"


def held_message(hook: str) -> str:
    """That of an agent which is idle only because of `hold-hooks`."""
    return f"{_HELD} {hook} by an injected fault"


def is_held(message: str) -> bool:
    return message.startswith(_HELD)


def is_running(message: str) -> bool:
    """Whether an agent's message says that its unit runs a hook, an action or commands."""
    return message.startswith("running ")


def severity(state: str) -> int:
    """Lower is worse. An application without its own status shows its worst unit's."""
    return _WORST_FIRST.index(state) if state in _WORST_FIRST else len(_WORST_FIRST)


def worst(statuses: Iterable[StatusInfo]) -> StatusInfo | None:
    return min(statuses, key=lambda status: severity(status.state), default=None)


def clipped(message: str) -> str:
    """A message of bounded length that keeps both its ends, where causes usually are."""
    if len(message) <= MAX_MESSAGE_LENGTH:
        return message
    half = MAX_MESSAGE_LENGTH // 2 - 24
    left_out = len(message) - 2 * half
    return f"{message[:half]} … ({left_out} characters left out) … {message[-half:]}"


def in_parts(message: str) -> list[str]:
    """The whole of a message, in as many as it takes for none to be clipped."""
    starts = range(0, len(message) or 1, MAX_MESSAGE_LENGTH)
    return [message[start : start + MAX_MESSAGE_LENGTH] for start in starts]
