"""Adding machines. `place` is the one way in which a machine comes to be."""

from grigri.domain.bases import Base, parse_base
from grigri.domain.cloud import ContainerKind, MachineWish
from grigri.domain.constraints import Constraints, parse_constraints
from grigri.domain.errors import Invalid, failing_to
from grigri.domain.placement import (
    NewContainer,
    NewMachine,
    OnMachine,
    Placement,
    check_placement,
    parse_placement,
)
from grigri.domain.runtime import check_agent_can_run
from grigri.operations.history import next_status
from grigri.operations.models import require_alive
from grigri.operations.scope import ModelScope
from grigri.store.records.machines import Machine
from grigri.wire.machines import AddMachines
from grigri.wire.requests import Outcome

MAX_AT_ONCE = 10_000


def add_machines(model: ModelScope, request: AddMachines) -> Outcome:
    with failing_to("add a machine"):
        require_alive(model)
        check_count(request.count, "machines", least=1)
        placement: Placement = NewMachine()
        if request.placement is not None:
            placement = parse_placement(request.placement, model.warn)
        if isinstance(placement, OnMachine):
            raise Invalid(
                f"{placement.id} names a machine, and add-machine makes a new one",
                cure=f"use lxd:{placement.id.partition('/')[0]} for a container on it",
            )
        asked = parse_base(request.base) if request.base else default_base(model)
        base = model.cloud.runtime(asked).base
        warn_of_stand_in(model, asked, base)
        constraints = parse_constraints(request.constraints)
        for _ in range(request.count):
            machine = place(model, placement, base, constraints)
            if isinstance(placement, NewContainer) and isinstance(placement.host, NewMachine):
                model.note(f"created machine {machine.parent}")
            model.note(f"created {'container' if machine.parent else 'machine'} {machine.id}")
    return model.outcome()


def check_count(count: int, what: str, *, least: int) -> None:
    if not least <= count <= MAX_AT_ONCE:
        raise Invalid(f"the number of {what} must be from {least} to {MAX_AT_ONCE}, not {count}")


def default_base(model: ModelScope) -> Base | None:
    return parse_base(text) if (text := model.config["default-base"]) else None


def warn_of_stand_in(model: ModelScope, asked: Base | None, real: Base) -> None:
    if asked and asked != real:
        model.warn(f"this cloud has no image of {asked}, so the machines will run {real}")


def place(model: ModelScope, placement: Placement, base: Base, constraints: Constraints) -> Machine:
    """The machine that a placement names, made now if it is a new one."""
    check_placement(placement, lambda name: next(iter(model.pluck(Machine, "life", id=name)), None))
    if isinstance(placement, OnMachine):
        return model.one(Machine, placement.id)
    check_agent_can_run(model.cloud.runtime(base))
    constraints = constraints.over(model.record.constraints)
    if isinstance(placement, NewMachine):
        return _add_host(model, MachineWish(base, constraints, placement.directive))
    if isinstance(placement.host, NewMachine):
        host = _add_host(model, MachineWish(base, constraints, container=placement.kind))
    else:
        host = model.one(Machine, placement.host.id)
        _check(model, MachineWish(host.base, host.constraints, host.directive, placement.kind))
    return _add_container(model, host, placement.kind, MachineWish(base, constraints))


def _check(model: ModelScope, wish: MachineWish) -> None:
    for warning in model.cloud.check(wish):
        model.warn(warning)


def _add_host(model: ModelScope, wish: MachineWish) -> Machine:
    _check(model, wish)
    return _add(model, str(model.next_number("machine")), None, wish)


def _add_container(
    model: ModelScope, host: Machine, kind: ContainerKind, wish: MachineWish
) -> Machine:
    number = model.next_number(f"machine-{host.id}-{kind}")
    return _add(model, f"{host.id}/{kind}/{number}", host.id, wish)


def _add(model: ModelScope, name: str, parent: str | None, wish: MachineWish) -> Machine:
    reason = "waiting to be launched"
    status = next_status(model, name, "juju-machine", None, "pending", reason)
    model.schedule("provision", name)
    return model.insert(
        Machine(name, parent, wish.base, wish.constraints, wish.directive, status, status)
    )
