"""What is wrong with a charm: a hook that failed, or something that it says it lacks."""

from collections.abc import Iterator

from grigri.domain.charm import Endpoint
from grigri.domain.errors import GrigriError
from grigri.domain.names import natural_order
from grigri.domain.relations import End
from grigri.domain.status import CharmStatus, HookFailure
from grigri.operations.relations import check_may_relate
from grigri.operations.scope import ModelScope
from grigri.operations.why.local_cloud import blame_local_cloud
from grigri.store.records.applications import Application, Unit
from grigri.store.records.relations import Side
from grigri.wire.why import Cause, Link, Severity

MAX_EVIDENCE_LINES = 20


def hook_cause(model: ModelScope, unit: Unit, failure: HookFailure) -> Cause:
    """Without its last cure, which names every unit that failed in this way."""
    lines = failure.output.strip("\n").rstrip().splitlines()
    said = ": ".join(filter(None, [failure.cause, *(line.strip() for line in lines[-1:])]))
    if (cut := len(lines) - MAX_EVIDENCE_LINES) > 0:
        lines = [f"({cut} earlier lines are in the log)", *lines[cut:]]
    advice = "Mend that first: refresh the charm or change its config. Then run the hook again."
    during = " during a removal" if unit.life == "dying" else ""
    if during:
        advice = f"The command skips the hook; 'grigri resolved {unit.name}' would run it again."
    cause = Cause(
        "error",
        f"the {failure.hook} hook of {unit.application} failed{during}: {said}",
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


def lack_cause(model: ModelScope, application: Application, link: Link) -> Cause:
    """For a charm that says it is blocked or waiting. Its unmet endpoints are the suspects."""
    related = {side.endpoint.name for side in model.find(Side, application=application.name)}
    evidence, cures = [], []
    for endpoint in model.meta(application).endpoints.values():
        if endpoint.role != "requirer" or endpoint.optional or endpoint.name in related:
            continue
        own = f"{application.name}:{endpoint.name}"
        providers = list(_providers(model, application, endpoint))
        could = ", ".join(providers[:5]) or "nothing in this model"
        evidence.append(f"{own} ({endpoint.interface}) is not integrated; {could} could meet it")
        cures += [f"grigri integrate {own} {provider}" for provider in providers[:1]]
    advice = "Follow the charm's message; its log may say more."
    if evidence:
        advice = "The charm may need these endpoints."
    if len(cures) < len(evidence):
        advice += " Deploy a provider for any that has none."
    severity: Severity = "blocked" if link.state == "blocked" else "waiting"
    summary = ": ".join(filter(None, [f"{application.name} is {link.state}", link.message]))
    cause = Cause(severity, summary, (link,), tuple(evidence), advice=advice, cures=tuple(cures))
    if severity == "waiting":
        return cause
    return blame_local_cloud(model, cause, application.name, link.message)


def lacks_something(status: CharmStatus) -> bool:
    return status.state in ("blocked", "waiting")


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
