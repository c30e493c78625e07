"""Tools about the unit itself: its config, log, version, goal state and cloud credential."""

from grigri.agent.tools.command import IGNORED_FORMAT, Call, Tool
from grigri.agent.tools.formats import Fields, Timestamp
from grigri.domain.errors import Misuse, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.log_levels import level_named
from grigri.wire.hooks import GetGoalState, Goal, SetWorkloadVersion
from grigri.wire.networks import GetCloudCredential


def config_get(call: Call) -> object:
    """Print the application's configuration, or one option of it."""
    [key], config = call.at_most(1), call.context.unit.config
    if key and "all" in call.flags:
        raise Misuse(f"cannot use argument --all together with key {quoted(key)}")
    if key:
        return config.get(key)
    return {k: v for k, v in config.items() if v is not None or "all" in call.flags}


def juju_log(call: Call) -> None:
    """Write a message to the unit's log."""
    if not call.words:
        raise Misuse("no message specified")
    named = "DEBUG" if "debug" in call.flags else call.flags.get("log-level", "INFO")
    level, relation = level_named(named) or "INFO", call.context.relation
    prefix = f"{relation.label}: " if relation else ""
    keep_in_tail = level in ("ERROR", "CRITICAL")
    call.context.log.write(
        level, "juju-log", prefix + " ".join(call.words), keep_in_tail=keep_in_tail
    )


def application_version_set(call: Call) -> None:
    """Say which version of the workload is running."""
    if not call.words:
        raise Misuse("no version specified")
    call.context.call(SetWorkloadVersion(call.context.unit.name, call.at_most(1)[0]))


def goal_state(call: Call) -> object:
    """Print the units and relations that the application is meant to have."""
    call.at_most(0)
    goals = call.context.call(GetGoalState(call.context.unit.name))
    relations = {endpoint: _in_order(each) for endpoint, each in goals.relations.items()}
    return Fields(units=_in_order(goals.units), relations=relations)


def credential_get(call: Call) -> object:
    """Print the model's cloud and its credential. The application must be trusted."""
    call.at_most(0)
    return Fields(call.context.call(GetCloudCredential(call.context.unit.name)))


def _in_order(goals: dict[str, Goal]) -> dict[str, Fields]:
    return {
        name: Fields(status=goal.status, since=Timestamp(goal.since))
        for name, goal in goals.items()
    }


_ALL = switch("all a", "include the options that have no value")
_LOG_FLAGS = (
    Flag("log-level l", "the message's level; INFO by default"),
    switch("debug", "log at DEBUG level"),
    IGNORED_FORMAT,
)

TOOLS = (
    Tool("config-get", "[<key>]", config_get, (_ALL,), prints=True),
    Tool("juju-log", "<message>", juju_log, _LOG_FLAGS),
    Tool("application-version-set", "<new-version>", application_version_set),
    Tool("goal-state", "", goal_state, prints=True),
    Tool("credential-get", "", credential_get, prints=True),
)
