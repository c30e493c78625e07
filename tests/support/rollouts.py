"""Driving a rollout of `plain` in a `World`."""

from dataclasses import replace

from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.wire.applications import Refresh
from grigri.wire.hooks import SetStatus
from grigri.wire.rollouts import AwaitRollouts
from tests.support.world import PLAIN

NEXT = replace(PLAIN, version="next")
OLD, NEW = "local:plain-0", "local:plain-1"


def deploy(world, meta=PLAIN, units=3, **options):
    """plain/N is on machine N and active, and plain/0 leads."""
    world.deploy(meta, num_units=units, **options)
    world.settle()
    for number in range(units):
        set_status(world, number, "active")


def set_status(world, number, state, message=""):
    world.agent(str(number)).call(SetStatus(f"plain/{number}", state, message))


def rolling(world, meta=NEXT, refresh=None, name="plain", **policy):
    chosen = RolloutPolicy(**{"min_healthy": 1} | policy)  # Each simulated second costs.
    return Refresh(name, world.upload(meta), rolling=chosen, **refresh or {})


def roll(world, *args, **options):
    """Start one, and let its first batch run its hooks."""
    world.call(rolling(world, *args, **options))
    world.settle()


def rollout(world, name="plain"):
    return world.call(AwaitRollouts((name,))).get(name)


def run_until(world, condition, seconds=400):
    for _ in range(seconds):
        if condition():
            return
        world.advance(1)
    raise AssertionError(f"it never happened: {rollout(world)}")


def finish(world, name="plain"):
    """Its status once it has ended, or has stopped at a failure."""
    run_until(world, lambda: rollout(world, name).state not in ("running", "rolling-back"))
    world.settle()
    return rollout(world, name)


def view(world, number):
    return world.agent(str(number)).view.units[f"plain/{number}"]


def charms(world):
    """The URL of each unit's files, in the order of their names."""
    held = {unit: c.url for agent in world.agents.values() for unit, c in agent.charms.items()}
    return [held[unit] for unit in sorted(held)]


def upgrades(world, number):
    return world.hook_names(f"plain/{number}").count("upgrade-charm")
