"""What a user chooses about a rollout, and the states that one can be in."""

from typing import Literal

from grigri.domain.errors import Invalid
from grigri.domain.frozen import frozen
from grigri.domain.times import format_duration

RolloutState = Literal[
    "running",
    "rolling-back",
    "paused",  # by a user
    "failed",  # paused by a failure
    "completed",
    "rolled-back",
    "aborted",
]
MOVING: tuple[RolloutState, ...] = ("running", "rolling-back")
UNFINISHED: tuple[RolloutState, ...] = (*MOVING, "paused", "failed")

MAX_BATCH = 1000
MAX_CHECK_LENGTH = 8192
LONGEST_TIMEOUT = 24 * 3600


@frozen
class RolloutPolicy:
    batch: int = 1
    check: str = ""  # a command for a shell, which must exit with 0 on each refreshed unit
    min_healthy: float = 5  # seconds; long enough for a load balancer to see the unit again
    timeout: float = 300  # seconds, for each batch
    on_failure: Literal["rollback", "pause"] = "rollback"


def check_policy(policy: RolloutPolicy) -> None:
    if not 1 <= policy.batch <= MAX_BATCH:
        raise Invalid(f"--batch must be from 1 to {MAX_BATCH}")
    if len(policy.check) > MAX_CHECK_LENGTH or "\0" in policy.check:
        raise Invalid(
            f"--check must be text of at most {MAX_CHECK_LENGTH} characters",
            cure="put a longer script in the charm",
        )
    if not 0 < policy.timeout <= LONGEST_TIMEOUT:
        raise Invalid("--timeout must be above 0 and at most 24h")
    if not 0 <= policy.min_healthy < policy.timeout:
        raise Invalid(
            f"no unit can be healthy for {format_duration(policy.min_healthy)} within "
            f"{format_duration(policy.timeout)}",
            cure="raise --timeout, or lower --min-healthy",
        )
