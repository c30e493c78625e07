"""Adding machines. `place` is the one way in which a machine comes to be."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from grigri.clouds.settings import cloud_settings
from grigri.domain.bases import Base, Runtime, parse_base
from grigri.domain.cloud import CloudRules, MachineWish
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
from grigri.domain.runtime import BaseRequest, check_agent_can_run
from grigri.operations.dry_run.formatters import formatter, is_going, shown, with_constraints
from grigri.operations.machines.bases import default_base, runtime_for
from grigri.operations.machines.manual_hosts import binding_of_host
from grigri.operations.machines.stopped import require_running
from grigri.operations.models.models import require_alive
from grigri.operations.models.settings import read_userdata
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.status_history import next_status
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.wire.machines import AddMachines
from grigri.wire.requests import Added

MAX_AT_ONCE = 10_000


@route(access="write", writes=True)
def add_machines(model: ModelScope, request: AddMachines) -> Added:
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
        asked = parse_base(request.base) if request.base else default_base_for(model, placement)
        runtime = runtime_for(model, rules_for(model, placement), BaseRequest(asked=asked))
        constraints = parse_constraints(request.constraints)
        made = [place(model, placement, runtime.base, constraints) for _ in range(request.count)]
        for machine in made:
            if asked and asked != runtime.base:
                model.update(machine, asked_base=asked)
            if isinstance(placement, NewContainer) and isinstance(placement.host, NewMachine):
                model.note(f"created machine {machine.parent}")
            model.note(f"created {'container' if machine.parent else 'machine'} {machine.id}")
    return model.added(machine.id for machine in made)


def check_count(count: int, what: str, *, least: int) -> None:
    if not least <= count <= MAX_AT_ONCE:
        raise Invalid(f"the number of {what} must be from {least} to {MAX_AT_ONCE}, not {count}")


def default_base_for(model: ModelScope, placement: Placement) -> Base | None:
    """The model's, except on a manual host, which has its own."""
    return None if _is_manual(placement) else default_base(model)


def machine_architecture(machine: Machine) -> str | None:
    return machine.hardware.get("arch") or machine.constraints.text("arch")


def _is_manual(placement: Placement) -> bool:
    return isinstance(placement, NewMachine) and (placement.directive or "").startswith("ssh:")


def rules_for(model: ModelScope, placement: Placement) -> CloudRules:
    """The rules of the cloud, or of the manual host, that a placement lands on."""
    rules = model.context.rules(_cloud_binding_of(model, placement).spec)
    is_guest = isinstance(placement, NewContainer) and placement.kind == "kvm"
    return _GuestRules(rules) if is_guest and rules.hosts_containers else rules


@dataclass(frozen=True)
class _GuestRules:
    """A guest boots an image of its own, so no base of the cloud's stands in for its base."""

    cloud: CloudRules
    hosts_containers = False

    def check(self, wish: MachineWish) -> list[str]:
        return self.cloud.check(wish)

    def runtime(self, base: Base | None) -> Runtime:
        host = self.cloud.runtime(None)
        return Runtime(base, base.python, host.arch) if base else replace(host, stands_in=False)


def place(model: ModelScope, placement: Placement, base: Base, constraints: Constraints) -> Machine:
    """The machine that a placement names, made now if it is a new one."""
    binding = _cloud_binding_of(model, placement)
    if isinstance(placement, OnMachine):
        return model.one(Machine, placement.id)
    rules = model.context.rules(binding.spec)
    constraints = constraints.over(model.record.constraints)
    if isinstance(placement, NewContainer) or constraints.text("container") == "none":
        constraints = Constraints({k: v for k, v in constraints.values.items() if k != "container"})
    userdata = read_userdata(model.config["cloudinit-userdata"])
    wish = MachineWish(base, constraints, userdata_keys=userdata.keys)
    if isinstance(placement, NewMachine):
        return _add_host(model, binding, replace(wish, directive=placement.directive))
    if isinstance(placement.host, NewMachine):
        of_host = replace(wish, directive=placement.host.directive, container=placement.kind)
        host = _add_host(model, binding, of_host)
    else:
        host = model.one(Machine, placement.host.id)
        of_host = MachineWish(host.base, host.constraints, host.directive, placement.kind)
        _check(model, rules, replace(of_host, userdata_keys=userdata.keys))
    number = model.next_number(f"machine-{host.id}-{placement.kind}")
    hosted = placement.kind == "kvm" or not rules.hosts_containers
    if hosted:
        check_agent_can_run(Runtime(base, base.python, ""))
    else:
        wish = replace(wish, base=_runtime(model, rules, base).base)
    return _add(
        model, f"{host.id}/{placement.kind}/{number}", host.id, binding, wish, hosted=hosted
    )


def _cloud_binding_of(model: ModelScope, placement: Placement) -> CloudBinding:
    check_placement(
        placement, lambda name: next(iter(model.pluck(Machine, lambda m: m.life, id=name)), None)
    )
    host = placement.host if isinstance(placement, NewContainer) else placement
    if isinstance(host, OnMachine):
        require_running(machine := model.one(Machine, host.id))
        return model.one(CloudBinding, machine.site)
    if host.directive and _is_manual(host):
        return binding_of_host(model, host.directive)
    return model.cloud_binding


def _check(model: ModelScope, rules: CloudRules, wish: MachineWish) -> None:
    for warning in rules.check(replace(wish, settings=cloud_settings(model.config))):
        model.warn(warning)


def _runtime(model: ModelScope, rules: CloudRules, base: Base) -> Runtime:
    """The base has been chosen, but its image may have been removed since."""
    return runtime_for(model, rules, BaseRequest(asked=base))


def _add_host(model: ModelScope, binding: CloudBinding, wish: MachineWish) -> Machine:
    rules = model.context.rules(binding.spec)
    # A manual host is what it is, and a guest's base need not be its host's.
    is_free = wish.container == "kvm" or _is_manual(NewMachine(wish.directive))
    runtime = rules.runtime(wish.base) if is_free else _runtime(model, rules, wish.base)
    check_agent_can_run(runtime)
    _check(model, rules, wish)
    name = str(model.next_number("machine"))
    return _add(model, name, None, binding, replace(wish, base=runtime.base), hosted=False)


def _add(
    model: ModelScope,
    name: str,
    parent: str | None,
    binding: CloudBinding,
    wish: MachineWish,
    *,
    hosted: bool,
) -> Machine:
    status = next_status(model, name, "juju-machine", None, "pending", "waiting to be launched")
    model.schedule("provision", name)
    machine = Machine(
        id=name,
        parent=parent,
        base=wish.base,
        constraints=wish.constraints,
        directive=wish.directive,
        site=binding.name,
        status=status,
        instance_status=status,
        hosted=hosted,
    )
    return model.insert(machine)


@formatter(Machine)
def format_machine(_model: ModelScope, old: Machine | None, new: Machine | None) -> Iterator[str]:
    if old and is_going(old, new):
        yield f"remove machine {old.id}"
    elif new and not old:
        place = f" at {shown(new.directive)}" if new.directive else ""
        yield f"add machine {new.id} on {new.base}{place}{with_constraints(new.constraints)}"
    elif old and new and new.forced and not old.forced:
        yield f"remove machine {old.id}"
    elif old and new and old.failed and not new.failed:
        yield f"retry machine {new.id}"
