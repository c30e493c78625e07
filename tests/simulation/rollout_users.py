"""Users' requests about rollouts, and what they do about one that has stopped."""

from grigri.domain.rollouts.policy import MOVING, RolloutPolicy
from grigri.wire.applications import AddUnits, Deploy, Integrate, Refresh
from grigri.wire.rollouts import AbortRollout, PauseRollout, ResumeRollout, RollBack


def roll_out(run):
    """An opening: a rolling refresh of a few units, which may be subordinates."""
    charms, choice = run.store.charms, run.random.choice
    name = principal = choice(("plain", "db"))
    run.users.insist(Deploy(charms[name], num_units=3, to=choice(((), ("lxd",)))))
    if run.random.random() < 0.2:
        run.users.insist(Deploy(charms[name := "sidecar"]))
        run.users.insist(Integrate(name, principal))
    run.advance(choice((0, 15, 15, 15)))
    run.users.send(_rolling_refresh(run, name))


def _some_policy(run):
    choice = run.random.choice
    return RolloutPolicy(
        batch=choice((1, 1, 2)),
        check=choice(("", "probe")),
        min_healthy=choice((0, 2)),
        timeout=choice((10, 10, 40)),
        on_failure=choice(("rollback", "rollback", "pause")),
    )


def _rolling_refresh(run, name):
    charm = run.random.choice([*run.store.versions[name], *run.store.unhealthy_versions[name]])
    return Refresh(name, charm, rolling=_some_policy(run))


def rollout_requests(run, uuid, name):
    """Each with its weight."""
    requests = [
        (3, _rolling_refresh(run, name)),
        (1, RollBack(name, run.random.choice((None, _some_policy(run))))),
    ]
    for rollout in run.rollout_checks.unfinished():
        if rollout.model == uuid:
            name = rollout.application
            requests += [
                (6, PauseRollout(name) if rollout.state in MOVING else ResumeRollout(name)),
                (3, AbortRollout(name)),
                (1, RollBack(name)),
                (1, AddUnits(name)),
            ]
    return requests


def cure_for(run, rollout):
    """One of those that `why` offers."""
    kinds = [ResumeRollout]
    if rollout.state == "failed":
        kinds.append(RollBack if rollout.going_back else AbortRollout)
    return run.random.choice(kinds)(rollout.application)
