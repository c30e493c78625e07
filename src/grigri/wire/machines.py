"""Requests about machines."""

from typing import Literal

from grigri.domain.constraints import Constraints
from grigri.domain.frozen import frozen
from grigri.wire.requests import Added, ModelRequest, Outcome
from grigri.wire.status import Progress


@frozen
class AddMachines(ModelRequest[Added]):
    """The reply names the containers, and not the hosts that were made for them."""

    placement: str | None = None
    count: int = 1
    base: str | None = None
    constraints: str = ""


@frozen
class RemoveMachines(ModelRequest[Outcome]):
    machines: tuple[str, ...]
    force: bool = False  # take its units and containers with it
    no_wait: bool = False  # with force: without their hooks
    keep_instance: bool = False  # leave it running in its cloud


@frozen
class RetryProvisioning(ModelRequest[Outcome]):
    machines: tuple[str, ...] = ()
    all: bool = False


@frozen
class StopMachines(ModelRequest[Outcome]):
    machines: tuple[str, ...]
    force: bool = False  # cut their power, with no wait for hooks or services


@frozen
class StartMachines(ModelRequest[Outcome]):
    machines: tuple[str, ...]


@frozen
class AwaitPower(ModelRequest[Progress]):
    """Held until the machines and their containers are stopped, or else started."""

    machines: tuple[str, ...]
    off: bool
    wait: float = 0


@frozen
class AgentUpgrade:
    """An agent that is not yet the one that its controller serves."""

    machine: str
    release: str
    up: bool
    waiting: bool  # for a hook or a task to end
    failure: str


@frozen
class AgentUpgrades:
    release: str  # the controller's
    agents: int  # how many have ever reported
    outdated: tuple[AgentUpgrade, ...]


@frozen
class ShowAgentUpgrades(ModelRequest[AgentUpgrades]):
    pass


@frozen
class Finding:
    """Where a cloud and a model do not agree, or a cloud that could not be listed."""

    kind: Literal[
        "orphan",
        "duplicate",
        "undecided",
        "unknown",
        "missing",
        "unlisted",
        "unknown-volume",
        "missing-volume",
    ]
    instance: str  # or volume
    machine: str
    detail: str
    fixed: bool = False

    @property
    def is_of_volume(self) -> bool:
        return self.kind in ("unknown-volume", "missing-volume")

    @property
    def fix(self) -> str:
        """What `audit --fix` does about it, as a line of a plan. Empty if nothing."""
        if self.kind in ("undecided", "unlisted") or self.is_of_volume:
            return ""
        if self.kind == "missing":
            return f"put machine {self.machine} in error: its instance {self.instance} has gone"
        return f"release instance {self.instance}: {self.detail}"


@frozen
class AuditReport:
    machines: int
    instances: int
    findings: list[Finding]


@frozen
class Audit(ModelRequest[AuditReport]):
    fix: bool = False


@frozen
class GetConstraints(ModelRequest[Constraints]):
    application: str | None = None  # None: the model's


@frozen
class SetConstraints(ModelRequest[Outcome]):
    constraints: str
    application: str | None = None


@frozen
class TunnelTarget:
    model: str  # its UUID
    machine: str
    name: str  # as it was asked for, but with a unit's own name for application/leader


@frozen
class FindTunnelTarget(ModelRequest[TunnelTarget]):
    """Where a tunnel would lead. The controller asks this again for each one."""

    target: str  # a unit, application/leader or a machine
