"""Injected faults: arming, listing, using up and clearing them. Agents act on them.

They are part of their application's record, so a unit's view costs no query for them. A job clears
each when its time is up, whatever has become of the client that asked for it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from grigri.domain.errors import Conflict, Invalid, NotFound, failing_to, quoted
from grigri.domain.faults import MAX_FAULTS, MAX_PATTERN_LENGTH, MAX_SECONDS, Fault
from grigri.domain.names import application_of
from grigri.domain.status import clipped
from grigri.domain.times import format_duration
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.tasks.hooks import hook_names
from grigri.operations.tasks.tasks import receiving_unit
from grigri.store.records.applications import Application, ArmedFault, Trigger
from grigri.store.records.jobs import Job
from grigri.wire.faults import ClearFaults, FaultInfo, InjectFault, ListFaults, TriggerFault
from grigri.wire.requests import Outcome


@route(access="admin", writes=True)
def inject_fault(model: ModelScope, request: InjectFault) -> Outcome:
    fault, seconds = request.fault, request.seconds
    with failing_to(f"inject {fault.kind}"):
        _check_request(request)
        for target in dict.fromkeys(_target(model, name) for name in request.targets):
            application = model.one(Application, application_of(target))
            _check_hook(model, application, fault)
            # The same fault again arms it afresh.
            others = [f for f in application.faults if (f.target, f.fault) != (target, fault)]
            if len(others) >= MAX_FAULTS:
                cure = f"run 'grigri clear-faults {application.name}'"
                raise Conflict(f"{application.name} already has {MAX_FAULTS} faults", cure=cure)
            number, expires = model.next_number("fault", first=1), model.now + seconds
            _store(
                model, application, [*others, ArmedFault(number, target, fault, seconds, expires)]
            )
            model.schedule("faults", application.name, at=expires)
            model.note(f"Injected {fault} into {target}, for {format_duration(seconds)}")
    return model.outcome()


def _check_request(request: InjectFault) -> None:
    fault = request.fault
    if not request.targets:
        raise Invalid("no target specified", cure="name a unit or an application")
    if not 0 < request.seconds <= MAX_SECONDS:
        raise Invalid(f"the duration must be above 0, and at most {format_duration(MAX_SECONDS)}")
    if len(fault.hook) > MAX_PATTERN_LENGTH:
        raise Invalid(f"--hook is longer than {MAX_PATTERN_LENGTH} characters")
    if min(fault.at_call, fault.seed) < 0:
        raise Invalid("--at-call and --seed cannot be negative")
    misplaced = {
        "--hook": fault.hook != "*" and fault.kind == "shuffle-hooks",
        "--every": fault.every and not fault.interrupts,
        "--at-call": fault.at_call and fault.kind != "kill-hook",
        "--seed": fault.seed and fault.kind != "shuffle-hooks",
    }
    for flag in filter(misplaced.get, misplaced):
        raise Invalid(f"it does not take {flag}", cure="see 'grigri help inject-fault'")


def _target(model: ModelScope, name: str) -> str:
    return receiving_unit(model, name).name if "/" in name else model.application(name).name


def _check_hook(model: ModelScope, application: Application, fault: Fault) -> None:
    names = hook_names(model.meta(application))
    if not any(map(fault.matches, names)):
        raise NotFound(
            f"{application.name} has no hook like {quoted(fault.hook)}",
            cure=f"use one of {', '.join(sorted(names))}",
        )


@route(access="admin", writes=True, command_set=None)
def clear_faults(model: ModelScope, request: ClearFaults) -> Outcome:
    applications = _with_faults(model)
    # A fault may outlast its unit.
    known = {each.target for application in applications for each in application.faults}
    targets = {name if name in known else _target(model, name) for name in request.targets}
    for application in applications:
        if not targets or application.name in targets:
            _store(model, application, [])
        else:
            _store(model, application, (f for f in application.faults if f.target not in targets))
    for name in sorted(targets):
        owner = model.one(Application, application_of(name))
        if any(each.target == owner.name for each in owner.faults):
            cure = f"run 'grigri clear-faults {owner.name}'"
            model.warn(f"{name} still has the faults of its application; {cure}")
    return model.outcome()


@route(access="read", writes=False)
def list_faults(model: ModelScope, _request: ListFaults) -> list[FaultInfo]:
    armed = (each for application in _with_faults(model) for each in application.faults)
    return [
        FaultInfo(f.id, f.target, f.fault, f.expires, {u: t.hook for u, t in f.triggered.items()})
        for f in sorted(armed, key=lambda each: each.id)
    ]


@route(access="agent", writes=True)
def trigger_fault(model: AgentScope, request: TriggerFault) -> bool:
    unit = model.own_unit(request.unit)
    application = model.one(Application, unit.application)
    armed = next((each for each in application.faults if each.id == request.id), None)
    if armed is None or request.history != model.record.restored:
        return False
    trigger = Trigger(clipped(request.hook), clipped(request.context))
    if not armed.applies_to(unit.name):
        return armed.triggered.get(unit.name) == trigger
    used = replace(armed, triggered=armed.triggered | {unit.name: trigger})
    faults = tuple(used if each is armed else each for each in application.faults)
    model.update(application, faults=faults)
    model.wake_unit(unit.name)
    return True


def expire_faults(model: ModelScope, name: str) -> float | None:
    """A job. No fault outlasts its duration from now, even if the clock has gone back."""
    if (application := model.get(Application, name)) is None:
        return None
    left = [
        replace(each, expires=min(each.expires, model.now + each.seconds))
        for each in application.faults
        if each.expires > model.now
    ]
    _store(model, application, left)
    return min((each.expires for each in left), default=None)


def _with_faults(model: ModelScope) -> list[Application]:
    return model.find(Application, name=model.pluck(Job, lambda j: j.subject, kind="faults"))


def _store(model: ModelScope, application: Application, faults: Iterable[ArmedFault]) -> None:
    if (wanted := tuple(faults)) != application.faults:
        model.update(application, faults=wanted)
        model.wake_application(application.name)


@formatter(Application, "faults")
def format_faults(_model: ModelScope, old: Application | None, new: Application) -> Iterator[str]:
    before, after = ({f.id: f for f in each.faults} if each else {} for each in (old, new))
    for number in sorted(before.keys() - after.keys()):
        yield f"clear fault {before[number].fault} of {before[number].target}"
    for number in sorted(after.keys() - before.keys()):
        yield f"inject fault {after[number].fault} into {after[number].target}"
