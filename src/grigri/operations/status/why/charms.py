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
from grigri.operations.history import error_being_retried
from grigri.operations.relations.relations import check_may_relate
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.removals import LOSES_MACHINE
from grigri.store.records.applications import Application, Unit
from grigri.store.records.relations import Side
from grigri.wire.why import Cause, Link, Severity

MAX_EVIDENCE_LINES = 20

_SNAPS = re.compile(r"(?i)\bsnap(?!shot|py)|squashfs")
_NO_SNAPD = re.compile(r"snap: (command )?not found|snapd is not installed|directory: 'snap'")
_REAL_ROOT = re.compile(r"(?i)are you root|operation not permitted|sysctl|modprobe")
_LXD = "use LXD (grigri bootstrap lxd)"


def hook_cause(model: ModelScope, unit: Unit, failure: HookFailure) -> Cause:
    """Without its last cure, which names every unit that failed in this way."""
    lines = failure.output.strip("\n").rstrip().splitlines()
    said = ": ".join(filter(None, [failure.cause, *(line.strip() for line in lines[-1:])]))
    if (cut := len(lines) - MAX_EVIDENCE_LINES) > 0:
        lines = [f"({cut} earlier lines are in the log)", *lines[cut:]]
    advice = "Fix that first: refresh the charm or change its config. Then run the hook again."
    what = f"the {failure.hook} hook of {unit.application}"
    if failure.hook == AGENT_FAULT:
        what = f"the agent of {unit.application}"
        advice = "Fix that on the machine. The agent tries again by itself, or at once if resolved."
    during = " during a removal" if unit.life == "dying" else ""
    if during:
        advice = f"The command skips the hook; 'grigri resolved {unit.name}' would run it again."
        if not unit.principal:
            advice += f" {LOSES_MACHINE}"
    cause = Cause(
        "error",
        f"{what} failed{during}: {said}",
        (Link(unit.name, "unit", "error", failure.message),),
        evidence=tuple(lines),
        advice=f"{advice} The whole output is in 'grigri debug-log -i {unit.name}'.",
    )
    return cause if during else blame_local_cloud(model, cause, unit.application, failure.output)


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


def busy_cause(model: ModelScope, unit: Unit, link: Link) -> Cause:
    """A hook that is retried may take minutes to fail again."""
    if error := error_being_retried(model, unit):
        summary = f"{unit.application} is trying again after an error: {error}"
        advice = f"The cause is in 'grigri debug-log -i {unit.name}'."
        return Cause("error", summary, (link,), advice=advice)
    return Cause("waiting", f"{unit.application} has hooks to run", (link,))


def lack_cause(model: ModelScope, application: Application, link: Link) -> Cause:
    """For a charm that says it is blocked or waiting."""
    evidence, cures = _matches(model, application, _suspects(model, application, link.message))
    wants = ["an endpoint above"] if evidence else []
    if model.meta(application).options:
        wants.append(f"a setting ('grigri config {application.name}')")
    advice = f"Follow the charm's message; 'grigri debug-log -i {application.name}' may say more."
    if wants:
        advice += f" It may need {' or '.join(wants)}."
    severity: Severity = "blocked" if link.state == "blocked" else "waiting"
    summary = ": ".join(filter(None, [f"{application.name} is {link.state}", link.message]))
    cause = Cause(severity, summary, (link,), evidence, advice=advice, cures=cures)
    if severity == "waiting":
        return cause
    return blame_local_cloud(model, cause, application.name, link.message)


def no_principal_cause(model: ModelScope, application: Application) -> Cause:
    name = application.name
    link = Link(name, "application", "waiting", "a subordinate with no principal unit")
    hosts = [each for each in _unmet(model, application) if each.scope == "container"]
    evidence, cures = _matches(model, application, hosts)
    advice = "It gets a unit beside each unit of an application that it is integrated with."
    summary = f"{name} is waiting: {link.message}"
    return Cause("waiting", summary, (link,), evidence, advice=advice, cures=cures)


def is_blocked_or_waiting(status: CharmStatus) -> bool:
    return status.state in ("blocked", "waiting")


def _unmet(model: ModelScope, application: Application) -> list[Endpoint]:
    related = {side.endpoint.name for side in model.find(Side, application=application.name)}
    endpoints = model.meta(application).endpoints.values()
    return [each for each in endpoints if each.role == "requirer" and each.name not in related]


def _suspects(model: ModelScope, application: Application, message: str) -> list[Endpoint]:
    """The unmet endpoints that the message names, or else all that are not optional."""
    unmet = _unmet(model, application)
    words = set(re.findall(r"[\w-]+", message.lower()))
    named = [each for each in unmet if words & {each.name, each.interface}]
    return named or [each for each in unmet if not each.optional]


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


def blame_local_cloud(model: ModelScope, cause: Cause, application: str, said: str) -> Cause:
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


def _with_obstacle(cause: Cause, obstacle: SnapObstacle, application: str) -> Cause:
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
