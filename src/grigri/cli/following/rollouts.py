"""Following rollouts. They are the controller's work, and go on if this command does not."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from grigri.cli.command import Arguments
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import GrigriError, Unavailable
from grigri.domain.suggested_commands import prose_in_model
from grigri.wire.requests import MAX_WAIT
from grigri.wire.rollouts import AwaitRollouts, RolloutStatus

_LONGEST_OUTAGE = 600.0
_PAUSE = 1.0

Rollouts = dict[str, RolloutStatus]  # by application


@contextmanager
def following_rollouts(
    args: Arguments, client: Client, applications: Collection[str], *, aborts: bool = False
) -> Iterator[None]:
    """Follow to their ends those that the block starts or finds unfinished. Raise if one fails."""
    if args.dry_run or args.no_wait or not applications:
        yield
        return
    request = AwaitRollouts(tuple(applications))
    before = client.call(request)
    yield
    try:
        ends = _follow(client, before, _ask(client, request))
        if failures := [text for n, each in ends.items() if (text := _failure(n, each, aborts))]:
            raise GrigriError("; ".join(failures))
    except KeyboardInterrupt:
        advice = "'grigri status' shows it, and 'grigri wait' waits for it"
        terminal.note(
            prose_in_model(f"The rollout goes on in the controller; {advice}", args.model)
        )
        raise


def _follow(client: Client, before: Rollouts, latest: Rollouts) -> dict[str, RolloutStatus | None]:
    """How each ended or failed. None for one that has gone."""
    ids, shown = {}, {}
    for name, each in latest.items():
        earlier = before[name] if name in before and before[name].id == each.id else None
        if not (earlier and earlier.has_ended):
            ids[name], shown[name] = each.id, earlier.step_count if earlier else 0
    ends: dict[str, RolloutStatus | None] = {}
    while True:
        for name in sorted(ids.keys() - ends.keys()):
            if (rollout := latest.get(name)) is None or rollout.id != ids[name]:
                ends[name] = None
                continue
            _show(name, rollout, shown[name])
            shown[name] = rollout.step_count
            if rollout.has_ended or rollout.state == "failed":
                ends[name] = rollout
        if ends.keys() == ids.keys():
            return ends
        seen = {name: latest[name].changed for name in ids.keys() - ends.keys()}
        latest = _ask(client, AwaitRollouts(tuple(seen), seen, MAX_WAIT))


def _show(name: str, rollout: RolloutStatus, shown: int) -> None:
    for step in rollout.steps[max(0, len(rollout.steps) - (rollout.step_count - shown)) :]:
        terminal.note(f"Rollout of {name}: {step}")
    if rollout.job_error:
        terminal.warn(f"the rollout of {name} cannot go on, and is retried: {rollout.job_error}")
    elif not rollout.has_ended and rollout.message not in rollout.steps[-1:]:
        terminal.progress(rollout.message)


def _ask(client: Client, request: AwaitRollouts) -> Rollouts:
    deadline = time.monotonic() + _LONGEST_OUTAGE
    while True:
        try:
            return client.call(request)
        except Unavailable as error:
            if time.monotonic() > deadline:
                cure = "the rollout goes on when it is back"
                raise Unavailable(f"lost the controller: {error.cause}", cure=cure) from None
            terminal.progress("Waiting for the controller")
            time.sleep(_PAUSE)


def _failure(name: str, rollout: RolloutStatus | None, aborts: bool) -> str:
    subject, command = f"the rollout of {name}", f"grigri refresh {name}"
    if rollout is None:
        return f"{subject} has gone, as the application was removed, refreshed or restored"
    if rollout.state == "completed" or (aborts and rollout.has_ended and not rollout.unhealthy):
        return ""
    if rollout.state == "failed" and not rollout.going_back:
        cure = f"cure that and run '{command} --resume', or run '{command} --abort'"
        return f"{subject} is paused at {rollout.failure}; {cure}"
    what = f"{subject} failed at {rollout.failure}" if rollout.failure else f"{subject} was aborted"
    if rollout.state == "failed":
        cure = f"cure that and run '{command} --resume', or run '{command} --rollback'"
        return f"{what}; its rollback is paused, as a unit is {rollout.message}; {cure}"
    return f"{what}; {rollout.message}"
