"""What an agent asks and reports about its machine and its tasks.

Its user name is `agent_user(...)`. A credential that is refused as Unauthenticated means that
the machine has been removed.
"""

from dataclasses import field
from typing import Any, Literal

from grigri.domain.bases import Base
from grigri.domain.frozen import frozen
from grigri.domain.names import machine_tag
from grigri.domain.network import NetworkInterface
from grigri.domain.status import HookFailure
from grigri.domain.tasks import TaskEnd
from grigri.wire.requests import AgentRequest
from grigri.wire.status import LogRecord
from grigri.wire.view import View

MAX_LOG_BATCH = 1000
MAX_ACTIVITIES = 200  # of one unit, in one report


def agent_user(model_uuid: str, machine: str) -> str:
    return f"{machine_tag(machine)}@{model_uuid}"


@frozen
class ReportBoot(AgentRequest[None]):
    """How far the boot script has come. The boot credential may send it."""

    stage: str  # like "downloading the agent"
    failure: str = ""  # why the boot cannot go on: the machine's error
    warning: str = ""  # a fault that stops nothing; it stays beside `started`


@frozen
class Enrol(AgentRequest[None]):
    """Spend the boot credential on a password that the agent has made and synced to disk."""

    password: str = field(repr=False)


@frozen
class AgentTarget:
    """What an agent should be and, if it is not, what it may run and who may log in until it is."""

    digest: str  # SHA-256 of the zipapp
    units: tuple[str, ...] = ()
    tasks: tuple[int, ...] = ()
    authorized_keys: str = ""


@frozen
class ReportRelease(AgentRequest[AgentTarget]):
    """An agent's first request.

    Every later controller must answer every earlier agent, so it and its reply never change.
    """

    release: str
    digest: str  # SHA-256 of its zipapp
    failure: str = ""  # why it could not upgrade
    waiting: bool = False  # whether it would upgrade, but for a hook or a task that is running


@frozen
class ReportMachine(AgentRequest[None]):
    """The agent is up. Sent at each start, before the first `Watch`, and when these change."""

    hostname: str
    base: Base
    interfaces: dict[str, NetworkInterface]  # without loopback; the default route's comes first
    boot: str = ""  # an id that differs after a reboot
    uptime: float = field(default=0, compare=False)  # in seconds, as the two clocks may differ


@frozen
class ReportDrained(AgentRequest[None]):
    """The machine may shut down: its hooks and tasks have ended, or have had their time."""

    stopped_at: int  # as in the view, which tells one stop from another


@frozen
class Watch(AgentRequest[View]):
    """Held until something after `since` concerns this machine. It is also the heartbeat.

    On a channel, one with a `wait` is held for as long as that takes, or until the next is sent.
    """

    since: int = 0
    wait: float = 0
    agent_digest: str = ""  # in the view at `since`
    last_task: int = 0  # the newest in that view
    settings_digests: dict[str, str] = field(default_factory=dict)  # in that view, by unit
    config_digest: str = ""  # the model's, in that view

    @classmethod
    def after(cls, view: View | None, wait: float = 0) -> "Watch":
        """The request for news of that view, or for a whole one at once."""
        if view is None:
            return cls()
        digests = {name: unit.settings_digest for name, unit in view.units.items()}
        last_task = view.tasks[-1].id if view.tasks else 0
        return cls(
            view.revision, wait, view.agent_digest, last_task, digests, view.model.config_digest
        )


AgentState = Literal["idle", "executing", "error"]


@frozen
class UnitProgress:
    state: AgentState
    seen: int  # the revision of the view that this was decided from
    message: str = ""  # like "running install hook"; when idle, only for update-status or a hold
    failure: HookFailure | None = None  # when in error
    started: bool = False  # whether its start hook has run
    charm: str = ""  # the URL of the charm whose files it has


@frozen
class Activity:
    """A hook or a task that a unit has begun."""

    message: str  # like "running install hook"
    age: float  # in seconds, as the two clocks may differ


@frozen
class ReportUnits(AgentRequest[None]):
    """A unit is settled once it is idle at the last revision that concerns it."""

    units: dict[str, UnitProgress]  # those that are gone are passed over
    records: list[LogRecord] = field(default_factory=list)  # as in `SendLogs`, which they spare
    began: dict[str, list[Activity]] = field(default_factory=dict)  # since the last report, by unit


@frozen
class FinishUnit(AgentRequest[None]):
    """A dying unit has run its last hook."""

    unit: str


@frozen
class SendLogs(AgentRequest[None]):
    records: list[LogRecord]


@frozen
class StartTask(AgentRequest[bool]):
    """False if the task was cancelled first, and must not run."""

    id: int
    history: int | None = None  # `View.restored`; any other is refused as Outdated


@frozen
class FinishTask(AgentRequest[None]):
    id: int
    status: TaskEnd
    results: dict[str, Any] = field(default_factory=dict)
    message: str = ""
    history: int | None = None
