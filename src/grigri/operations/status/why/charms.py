"""What is wrong with a charm: a failed hook, something that it lacks, or the local cloud's part."""

import re
from collections.abc import Iterator
from dataclasses import replace

from grigri.domain.bases import SnapObstacle
from grigri.domain.charm import Endpoint
from grigri.domain.errors import GrigriError
from grigri.domain.names import natural_order
from grigri.domain.relations import End
from grigri.domain.status import AGENT_FAULT, CharmStatus, HookFailure
from grigri.domain.times import format_duration
from grigri.operations.relations.relations import check_may_relate
from grigri.operations.rollouts.guards import command_to_end, unfinished_rollout
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import CauseName, RootCause
from grigri.operations.status.why.machine_lock import if_it_hangs, running_hook
from grigri.operations.status.why.removals import LOSES_MACHINE
from grigri.operations.status_history import error_being_retried
from grigri.store.records.applications import Application, Unit
from grigri.store.records.relations import Side
from grigri.wire.why import Link, Severity

MAX_EVIDENCE_LINES = 20

_SNAPS = re.compile(r"(?i)\bsnap(?!shot|py)|squashfs")
_NO_SNAPD = re.compile(r"snap: (command )?not found|snapd is not installed|directory: 'snap'")
_REAL_ROOT = re.compile(r"(?i)are you root|operation not permitted|sysctl|modprobe")
_LXD = "use LXD (grigri bootstrap lxd)"
# Faults of the machine, which no change to the charm cures.
_MACHINE_FAULTS = {
    r"no space left|disk quota exceeded|disk is full|enough free space|ENOSPC": (
        "The disk of its machine is full: free some space there, or enlarge it."
    ),
    r"read-only file system": "A filesystem of its machine is read-only: repair or mount it.",
    r"cannot allocate memory|out of memory|MemoryError": (
        "Its machine is out of memory: free some, or give it more."
    ),
    r"temporary failure (resolving|in name resolution)|network is unreachable": (
        "Its machine cannot reach the network: check its DNS, its routes and the model's proxies."
    ),
}
_ABOUT_CONFIG = re.compile(r"(?i)\b(config(uration)?s?|options?|settings?)\b")
_ABOUT_RELATIONS = re.compile(r"(?i)\b(relat(e|ed|ions?)|integrat\w+|endpoints?)\b")
_MOST_GUESSES = 3
_SLOW_HOOK_SECONDS = 60


def hook_cause(model: ModelScope, unit: Unit, failure: HookFailure) -> RootCause:
    """Without its last cure, which names every unit that failed in this way."""
    lines = failure.output.strip("\n").rstrip().splitlines()
    said = ": ".join(filter(None, [failure.cause, *(line.strip() for line in lines[-1:])]))
    if (cut := len(lines) - MAX_EVIDENCE_LINES) > 0:
        lines = [f"({cut} earlier lines are in the log)", *lines[cut:]]
    advice = "Fix that first: refresh the charm or change its config. Then run the hook again."
    if rollout := unfinished_rollout(model, unit.application):
        advice = (
            "Fix that first: change the config or the machine, and run the hook again. To give it "
            f"another charm, first end the rollout with '{command_to_end(rollout)}'."
        )
    what = f"the {failure.hook} hook of {unit.application}"
    if failure.hook == AGENT_FAULT:
        what = f"the agent of {unit.application}"
        advice = "Fix that on the machine. The agent tries again by itself, or at once if resolved."
    # Only in what is shown: a hook may have got over an earlier fault.
    if fault := _machine_fault("\n".join([failure.cause, *lines])):
        advice = f"{fault} Then try again with the command."
    during = " during a removal" if unit.life == "dying" else ""
    if during:
        advice = f"The command skips the hook; 'grigri resolved {unit.name}' would run it again."
        if not unit.principal:
            advice += f" {LOSES_MACHINE}"
        advice = f"{fault} {advice}".lstrip()
    cause = RootCause(
        "error",
        f"{what} failed{during}: {said}",
        (Link(unit.name, "unit", "error", failure.message),),
        name=_failure_name(failure.hook),
        hook=failure.hook,
        evidence=tuple(lines),
        advice=f"{advice} The whole output is in 'grigri debug-log -i {unit.name}'.",
    )
    return cause if during else blame_local_cloud(model, cause, unit.application, failure.output)


def _failure_name(hook: str) -> CauseName:
    return "agent-failed" if hook == AGENT_FAULT else "hook-failed"


def _machine_fault(said: str) -> str:
    found = (cure for signs, cure in _MACHINE_FAULTS.items() if re.search(signs, said, re.I))
    return next(found, "")


def hook_cure(model: ModelScope, units: list[Unit], *, are_all: bool) -> str:
    """For units of one application that failed alike. If more did, it must not name only these."""
    names = " ".join(sorted((unit.name for unit in units), key=natural_order))
    if units[0].life == "alive":
        return f"grigri resolved {names if are_all else '--all'}"
    if units[0].principal:
        return f"grigri resolved --no-retry {names}"
    if model.exists(Application, name=units[0].application, life="dying"):
        return f"grigri remove-application --force {units[0].application}"
    return f"grigri remove-unit --force {names}"


def busy_cause(model: ModelScope, unit: Unit, link: Link) -> RootCause:
    """A hook that is retried may take minutes to fail again."""
    if error := error_being_retried(model, unit):
        hook = HookFailure.hook_in(error)
        summary = f"{unit.application} is trying again after an error: {error}"
        advice = f"The cause is in 'grigri debug-log -i {unit.name}'."
        return RootCause(
            "error", summary, (link,), name=_failure_name(hook), hook=hook, advice=advice
        )
    if is_in_slow_hook(model, unit):
        lasted = format_duration(model.now - unit.agent.since)
        link = replace(link, message=f"{link.message} ({lasted} so far)")
        summary = f"{unit.application} has a slow {running_hook(unit)} hook"
        return RootCause("waiting", summary, (link,), name="hook-slow", advice=if_it_hangs(unit))
    return RootCause(
        "waiting", f"{unit.application} has hooks to run", (link,), name="hooks-pending"
    )


def is_in_slow_hook(model: ModelScope, unit: Unit) -> bool:
    is_in_hook = unit.agent.state == "executing" and running_hook(unit) is not None
    return is_in_hook and model.now - unit.agent.since >= _SLOW_HOOK_SECONDS


def lack_cause(model: ModelScope, application: Application, link: Link) -> RootCause:
    """For a charm that says it is blocked or waiting."""
    options = _named_options(model, application, link.message)
    fault = _machine_fault(link.message)
    suspects = [] if fault else _suspects(model, application, link.message, options)
    evidence, cures = _matches(model, application, suspects)
    wants = ["an endpoint above"] if evidence else []
    if options:
        setting = f"'grigri config {application.name} {options[0]}=VALUE'"
        wants.append(f"another value of {' or '.join(options)} ({setting})")
    elif model.meta(application).options:
        wants.append(f"a setting ('grigri config {application.name}')")
    advice = f"Follow the charm's message; 'grigri debug-log -i {application.name}' may say more."
    if fault:
        advice = f"{fault} {advice}"
    elif wants:
        advice += f" It may need {' or '.join(wants)}."
    severity: Severity = "blocked" if link.state == "blocked" else "waiting"
    name: CauseName = "charm-blocked" if severity == "blocked" else "charm-waiting"
    summary = ": ".join(filter(None, [f"{application.name} is {link.state}", link.message]))
    cause = RootCause(severity, summary, (link,), evidence, name=name, advice=advice, cures=cures)
    if severity == "waiting":
        return cause
    return blame_local_cloud(model, cause, application.name, link.message)


def no_principal_cause(model: ModelScope, application: Application) -> RootCause:
    name = application.name
    link = Link(name, "application", "waiting", "a subordinate with no principal unit")
    hosts = [each for each in _unmet(model, application) if each.scope == "container"]
    evidence, cures = _matches(model, application, hosts)
    advice = "It gets a unit beside each unit of an application that it is integrated with."
    summary = f"{name} is waiting: {link.message}"
    return RootCause(
        "waiting", summary, (link,), evidence, name="no-principal", advice=advice, cures=cures
    )


def is_blocked_or_waiting(status: CharmStatus) -> bool:
    return status.state in ("blocked", "waiting")


def _unmet(model: ModelScope, application: Application) -> list[Endpoint]:
    related = {side.endpoint.name for side in model.find(Side, application=application.name)}
    endpoints = model.meta(application).endpoints.values()
    return [each for each in endpoints if each.role == "requirer" and each.name not in related]


def _named_options(model: ModelScope, application: Application, message: str) -> list[str]:
    """However it joins their words. None if it speaks only of relations."""
    if _ABOUT_RELATIONS.search(message) and not _ABOUT_CONFIG.search(message):
        return []
    said = _spaced(message)
    named = [name for name in model.meta(application).options if _spaced(name) in said]
    return sorted(named, key=len, reverse=True)[:_MOST_GUESSES]


def _spaced(text: str) -> str:
    return f" {' '.join(re.findall(r'[a-z0-9]+', text.lower()))} "


def _suspects(
    model: ModelScope, application: Application, message: str, options: list[str]
) -> list[Endpoint]:
    """The unmet endpoints that the message names, or else those that are not optional.

    None if it points to the config, or if it points nowhere and there are many.
    """
    is_about_relations = bool(_ABOUT_RELATIONS.search(message))
    has_options = bool(model.meta(application).options)
    if has_options and _ABOUT_CONFIG.search(message) and not is_about_relations:
        return []
    unmet = _unmet(model, application)
    words = set(re.findall(r"[\w-]+", message.lower()))
    if named := [each for each in unmet if words & {each.name, each.interface}]:
        return named
    required = [each for each in unmet if not each.optional]
    is_fair_guess = not options and len(required) <= _MOST_GUESSES
    return required if is_about_relations or is_fair_guess else []


def _matches(
    model: ModelScope, application: Application, endpoints: list[Endpoint]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A line of evidence for each endpoint, and a cure for each that something can meet."""
    evidence, cures = [], []
    for endpoint in endpoints:
        own = f"{application.name}:{endpoint.name}"
        providers = list(_providers(model, application, endpoint))
        could = ", ".join(providers[:5]) or "nothing in this model"
        evidence.append(f"{own} ({endpoint.interface}) is not integrated; {could} could meet it")
        cures += [f"grigri integrate {own} {provider}" for provider in providers[:1]]
    return tuple(evidence), tuple(cures)


def _providers(model: ModelScope, asker: Application, wanted: Endpoint) -> Iterator[str]:
    """Those that `integrate` would take."""
    for other in sorted(model.find(Application, life="alive"), key=lambda each: each.name):
        meta = model.meta(other)
        if other.name == asker.name or (wanted.scope == "container" and meta.subordinate):
            continue
        for endpoint in meta.all_endpoints.values():
            if endpoint.role != "provider" or endpoint.interface != wanted.interface:
                continue
            ends = End(asker.name, wanted), End(other.name, endpoint)
            try:
                check_may_relate(model, [asker, other], ends)
            except GrigriError:
                continue
            yield str(ends[1])


def snap_obstacle(model: ModelScope, said: str) -> SnapObstacle | None:
    """What keeps snaps from the model's machines, if a charm's words are about snaps."""
    if model.cloud_binding.spec.type != "local" or not _SNAPS.search(said):
        return None
    return model.cloud.runtime(None).snap_obstacle


def blame_local_cloud(
    model: ModelScope, cause: RootCause, application: str, said: str
) -> RootCause:
    """The cause, with the local cloud's part in it, if what the charm said points there."""
    if model.cloud_binding.spec.type != "local":
        return cause
    if obstacle := snap_obstacle(model, said):
        return _with_obstacle(cause, obstacle, application)
    if _NO_SNAPD.search(said):
        hint = f"This machine has no snapd: deploy with an Ubuntu --base, or {_LXD}."
    elif _REAL_ROOT.search(said):
        hint = f"A local machine cannot change the kernel. If the charm has to, {_LXD}."
    else:
        return cause
    return replace(cause, advice=f"{hint} {cause.advice}")


def _with_obstacle(cause: RootCause, obstacle: SnapObstacle, application: str) -> RootCause:
    advice = f"Snaps cannot run in local machines, because {obstacle.cause}. "
    cures = [obstacle.command] if obstacle.command else []
    if obstacle.outlasts_reboot:
        advice += "Fix that on the controller's host. Then remove all of the controller's "
        advice += "machines, which destroys their data, and any image that was added without "
        advice += "subordinate ids, and deploy again"
    else:
        advice += "Fix that on the controller's host, and reboot the machines"
        cures.append(f"grigri exec --background --application {application} -- reboot")
    return replace(cause, advice=f"{advice}; or {_LXD}.", cures=tuple(cures))
