"""Requests about rolling refreshes, rollbacks, and the revisions that an application has had."""

from dataclasses import field

from grigri.domain.charm import Origin
from grigri.domain.frozen import frozen
from grigri.domain.rollouts.policy import UNFINISHED, RolloutPolicy, RolloutState
from grigri.wire.requests import ModelRequest, Outcome


@frozen
class RolloutStatus:
    """An application's latest rollout."""

    id: int
    changed: int  # differs after any news
    state: RolloutState
    since: float
    message: str  # what it waits for, or how it ended
    old_charm: str  # a URL
    new_charm: str
    done: int  # how many units have passed, of those to change in the present direction
    total: int
    batch: tuple[str, ...] = ()  # the units that are being changed
    going_back: bool = False
    failure: str = ""  # why it stopped going forward, like: web/1: it is blocked
    unhealthy: tuple[str, ...] = ()  # units that its rollback did not cure, each with its cause
    steps: tuple[str, ...] = ()  # the last few, oldest first
    step_count: int = 0
    job_error: str = ""  # why the controller cannot take the next step; only from `AwaitRollouts`

    @property
    def has_ended(self) -> bool:
        return self.state not in UNFINISHED


@frozen
class AwaitRollouts(ModelRequest[dict[str, RolloutStatus]]):
    """A long poll, held while each is as `seen`. An application without a rollout is left out."""

    applications: tuple[str, ...]
    seen: dict[str, int] = field(default_factory=dict)  # `RolloutStatus.changed`
    wait: float = 0


@frozen
class PauseRollout(ModelRequest[Outcome]):
    application: str


@frozen
class ResumeRollout(ModelRequest[Outcome]):
    application: str


@frozen
class AbortRollout(ModelRequest[Outcome]):
    """Put back the units that it has changed, a batch at a time."""

    application: str


@frozen
class RollBack(ModelRequest[Outcome]):
    """Return to the previous revision: at once, which also ends a rollout, or else by one."""

    application: str
    rolling: RolloutPolicy | None = None


@frozen
class KeptRevision:
    number: int  # for `Refresh.kept`
    url: str
    digest: str
    revision: int  # of the charm
    origin: Origin | None


@frozen
class ListRevisions(ModelRequest[list[KeptRevision]]):
    """Those that the application had before, newest first."""

    application: str
