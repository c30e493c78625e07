"""The flags of a rolling refresh, which `deploy` takes too for a bundle."""

from grigri.cli.command import Arguments, count, duration
from grigri.domain.errors import Invalid, Misuse, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.rollouts.policy import RolloutPolicy, check_policy


def _check(text: str) -> str:
    if not text.strip():
        raise Invalid("the command is empty")
    return text


def _on_failure(text: str) -> str:
    if text not in ("rollback", "pause"):
        raise Invalid(f"unknown choice {quoted(text)}", cure="use rollback or pause")
    return text


NO_WAIT = switch("no-wait", "Leave a rollout to the controller, and do not follow it")
ROLLOUT_FLAGS = (
    switch("rolling", "Refresh a batch of units at a time, each once the last is healthy"),
    Flag("batch", "With --rolling, how many units at a time (default 1)", read=count),
    Flag("check", "With --rolling, a command that must succeed on each unit", read=_check),
    Flag(
        "min-healthy", "With --rolling, how long a unit must be healthy (default 5s)", read=duration
    ),
    Flag("timeout", "With --rolling, the time limit of each batch (default 5m)", read=duration),
    Flag("on-failure", "With --rolling, rollback (the default) or pause", read=_on_failure),
    NO_WAIT,
)


def rollout_policy(args: Arguments) -> RolloutPolicy | None:
    values = {
        "batch": args.batch,
        "check": args.check,
        "min_healthy": args.min_healthy,
        "timeout": args.timeout,
        "on_failure": args.on_failure,
    }
    given = {key: value for key, value in values.items() if value is not None}
    if args.rolling:
        check_policy(policy := RolloutPolicy(**given))
        return policy
    for flag in ROLLOUT_FLAGS:
        if flag.key in given or (flag is NO_WAIT and args.no_wait):
            raise Misuse(f"--{flag.names[0]} works only with --rolling")
    return None
