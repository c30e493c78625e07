"""Units whose hooks an injected fault holds."""

from collections.abc import Collection

from grigri.domain.status import is_held
from grigri.domain.times import format_duration
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import RootCause
from grigri.store.records.applications import Application, Unit
from grigri.store.records.jobs import Job
from grigri.wire.why import Link


def fault_causes(model: ModelScope, names: Collection[str]) -> list[RootCause]:
    """Of the named units, applications and machines. With no names, all."""
    causes = []
    for name in model.pluck(Job, lambda j: j.subject, kind="faults"):
        application = model.get(Application, name)
        for armed in application.faults if application else ():
            if armed.fault.kind == "hold-hooks":
                causes += [
                    _cause(unit, armed.target, armed.expires - model.now)
                    for unit in model.find(Unit, application=name)
                    if armed.applies_to(unit.name) and is_held(unit.agent.message)
                    if not names or {unit.name, name, unit.machine} & set(names)
                ]
    return causes


def _cause(unit: Unit, target: str, left: float) -> RootCause:
    return RootCause(
        "blocked",
        f"{unit.name} is {unit.agent.message}",
        (Link(unit.name, "unit", "held", unit.agent.message),),
        advice=f"The fault clears itself in {format_duration(max(left, 0))}.",
        cures=(f"grigri clear-faults {target}",),
        name="hooks-held",
    )
