"""`stop-machine` and `start-machine`: what they refuse, and the wait for their outcome."""

from collections.abc import Iterator, Sequence

from grigri.domain.errors import Conflict, Unsupported, failing_to
from grigri.domain.names import natural_order
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.job_failures import JobFailure
from grigri.operations.machines.power import begin_start, begin_stop
from grigri.operations.machines.stopped import is_refused, stopped_reason
from grigri.operations.route import route
from grigri.operations.scope import KeepWaiting, ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.controller import CloudBinding
from grigri.store.records.jobs import Job
from grigri.store.records.machines import Machine
from grigri.wire.machines import AwaitPower, StartMachines, StopMachines
from grigri.wire.requests import Outcome
from grigri.wire.status import Progress

_ATTEMPTS_WAITED_FOR = 3
_MAX_LINES = 20


@route(access="write", writes=True)
def stop_machines(model: ModelScope, request: StopMachines) -> Outcome:
    for name in _hosts_first(model, request.machines):
        machine = model.one(Machine, name)
        with failing_to(f"stop machine {name}"):
            _check_has_switch(model, machine)
            if not machine.is_halted:
                _check_can_stop(model, machine)
        if machine.power != "off":
            model.note(f"stopping machine {name}")
        begin_stop(model, machine, name, force=request.force)
        for each in _containers(model, machine):
            begin_stop(model, each, each.stopped_by or name, force=request.force)
    return model.outcome()


@route(access="write", writes=True)
def start_machines(model: ModelScope, request: StartMachines) -> Outcome:
    for name in _hosts_first(model, request.machines):
        machine = model.one(Machine, name)
        with failing_to(f"start machine {name}"):
            _check_has_switch(model, machine)
            if machine.parent:
                _check_host_runs(machine, model.one(Machine, machine.parent))
        model.note(f"starting machine {name}")
        begin_start(model, machine)
        for each in _containers(model, machine):
            if each.stopped_by != each.id:
                begin_start(model, each)
            elif each.id not in request.machines:
                model.note(f"machine {each.id} stays stopped, as it was stopped by itself")
    return model.outcome()


def _hosts_first(model: ModelScope, names: Sequence[str]) -> list[str]:
    return sorted({model.machine(name).id for name in names}, key=natural_order)


def _containers(model: ModelScope, host: Machine) -> list[Machine]:
    """Those that have a system to stop or start."""
    found = model.find(Machine, parent=host.id, failed=False)
    launched = (each for each in found if each.hostname and each.instance_id)
    return sorted(launched, key=lambda each: natural_order(each.id))


def _check_has_switch(model: ModelScope, machine: Machine) -> None:
    if machine.runs_controller:
        raise Unsupported("the controller runs on it", cure="use its cloud's own tools")
    if machine.failed:
        raise Conflict("it is in error", cure=f"run 'grigri why {machine.id}'")
    spec = model.one(CloudBinding, machine.site).spec
    if not machine.hosted and not model.context.can_stop(spec):
        raise Unsupported(
            f"the {spec.type} cloud cannot power a machine off and on",
            cure="do that on the machine itself, or with its provider's own tools",
        )
    if not (machine.hostname and machine.instance_id):
        raise Conflict("it is still being provisioned", cure=f"run 'grigri wait {machine.id}'")


def _check_can_stop(model: ModelScope, machine: Machine) -> None:
    """Work that is under way on it would never end."""
    wait = f"run 'grigri wait {machine.id}' first"
    containers = model.find(Machine, parent=machine.id, failed=False)
    for each in (machine, *containers):
        subject = "it" if each is machine else f"its container {each.id}"
        if each.life == "dying":
            raise Conflict(f"{subject} is being removed")
        if not (each.hostname and each.instance_id):
            raise Conflict(f"{subject} is still being provisioned", cure=wait)
        for unit in model.pluck(Unit, lambda u: u.name, machine=each.id, life="dying"):
            raise Conflict(f"its unit {unit} is being removed", cure=wait)
    if machine.hosted and machine.parent and not (host := model.one(Machine, machine.parent)).up:
        raise Conflict(
            f"its host, machine {host.id}, is {host.status.state}",
            cure=f"run 'grigri why {host.id}'",
        )


def _check_host_runs(container: Machine, host: Machine) -> None:
    is_down = container.hosted and host.power == "on" and not host.up
    if host.stopped_by or is_down:
        state = stopped_reason(host) if host.stopped_by else f"machine {host.id} is down"
        cure = f"run 'grigri start-machine {host.id} {container.id}'"
        raise Conflict(f"it needs its host, and {state}", cure=cure)


@formatter(Machine, "stopped_by")
def format_wish(model: ModelScope, old: Machine | None, new: Machine) -> Iterator[str]:
    if old and old.stopped_by and new.stopped_by == new.id:
        yield f"keep machine {new.id} stopped when its host starts"
    elif old and new.stopped_by:
        units = sorted(model.pluck(Unit, lambda u: u.name, machine=new.id), key=natural_order)
        verb = "cut the power of" if new.power == "killing" else "stop"
        yield f"{verb} machine {new.id}" + f", with {', '.join(units)}" * bool(units)
    elif old and not new.failed:
        yield f"start machine {new.id}"


@formatter(Machine, "power")
def format_power(_model: ModelScope, old: Machine | None, new: Machine) -> Iterator[str]:
    """For a request that does not change whether the machine should be stopped."""
    if old and old.stopped_by == new.stopped_by:
        if new.power == "killing":
            yield f"cut the power of machine {new.id}"
        elif new.power == "starting":
            yield f"start machine {new.id}" + ", if it has shut down" * old.up


@route(access="read", writes=False)
def await_power(model: ModelScope, request: AwaitPower) -> Progress | KeepWaiting[Progress]:
    named = {name: model.machine(name) for name in _hosts_first(model, request.machines)}
    containers = (each for host in named.values() for each in _containers(model, host))
    others = [each for each in containers if request.off or each.stopped_by != each.id]
    failures, pending = {}, {}
    for each in (*named.values(), *others):
        if failure := _failure(model, each, off=request.off):
            failures[each.id] = failure
        elif each.power != ("off" if request.off else "on"):
            pending[each.id] = f"machine {each.id}: {each.status.message or 'checking its power'}"
    lines = (tuple(each.values())[:_MAX_LINES] for each in (failures, pending))
    progress = Progress(model.revision, *lines)
    return progress if failures or not pending else KeepWaiting(progress)


def _failure(model: ModelScope, machine: Machine, *, off: bool) -> str:
    name, status = f"machine {machine.id}", machine.status
    if machine.failed or (machine.power == "on" and not machine.up and not off):
        return f"{name} is {'in error' if machine.failed else 'on, but down'}: {status.message}"
    if bool(machine.stopped_by) != off:
        return f"{name} has since been asked to {'start' if off else 'stop'}"
    if is_refused(machine):
        return f"{name}: {status.message}"
    if (job := model.get(Job, "power", machine.id)) and job.attempts >= _ATTEMPTS_WAITED_FOR:
        return f"{JobFailure(job, model.now).message}; the controller goes on trying"
    return ""
