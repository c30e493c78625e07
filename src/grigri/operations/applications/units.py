"""Adding units and their subordinates, and resolving units that are in error.

A subordinate lives beside a principal for as long as a relation joins the two. In such a
container-scoped relation each member is in its principal's group, and sees only that group.
"""

from collections.abc import Iterator, Sequence

from grigri.domain.constraints import Constraints
from grigri.domain.errors import Conflict, Invalid, failing_to, quoted
from grigri.domain.placement import (
    OnMachine,
    Placement,
    parse_placements,
    with_container_constraint,
)
from grigri.domain.runtime import check_architecture
from grigri.domain.status import Status
from grigri.operations.agents.leadership import elect_leader
from grigri.operations.applications.revisions import as_run_at
from grigri.operations.dry_run.formatters import formatter, is_going
from grigri.operations.machines.machines import check_count, machine_architecture, place
from grigri.operations.machines.profiles import profiles_changed
from grigri.operations.models.models import require_alive
from grigri.operations.networking.spaces import lacking_spaces
from grigri.operations.rollouts.guards import revision_for_new_units
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.status_history import error_being_retried, next_status, record_statuses
from grigri.operations.storage.lifecycle import give_storage
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Heartbeat, Machine
from grigri.store.records.relations import Side
from grigri.store.tables import columns
from grigri.wire.applications import AddUnits, Resolve
from grigri.wire.requests import Added, Outcome


@route(access="write", writes=True)
def add_units(model: ModelScope, request: AddUnits) -> Added:
    application = model.application(request.application)
    with failing_to(f"add units to {quoted(application.name)}"):
        require_alive(model)
        if application.life == "dying":
            raise Conflict("it is being removed")
        if model.meta(application).subordinate:
            raise Conflict("it is a subordinate", cure="add units to its principal")
        check_count(request.num_units, "units", least=1)
        units = add_units_to(
            model, application, request.num_units, request.to, request.attach_storage
        )
    return model.added(unit.name for unit in units)


def add_units_to(
    model: ModelScope,
    application: Application,
    count: int,
    to: Sequence[str],
    storage: Sequence[str] = (),
    *,
    force: bool = False,
    needs_addresses: bool = False,
) -> list[Unit]:
    if storage and count != 1:
        raise Invalid("--attach-storage works with exactly one unit")
    meta, constraints = model.meta(application), application.constraints
    bases = application.base, *meta.bases
    if meta.architectures and (arch := architecture_of(model, application)):
        constraints = constraints.over(Constraints({"arch": arch}))
    machines, named = [], dict[Placement, Machine]()
    in_effect = constraints.over(model.record.constraints)
    for given in parse_placements(to, count, model.warn):
        placement = with_container_constraint(given, in_effect)
        machine = named.get(placement) or place(model, placement, application.base, constraints)
        if isinstance(placement, OnMachine):
            named[placement] = machine
        if not force and machine.base not in bases:
            raise Conflict(
                f"machine {machine.id} runs {machine.base}, and the application {application.base}",
                cure="choose another machine",
            )
        _check_spaces(model, application, machine, refuses=needs_addresses and not force)
        if arch := machine_architecture(machine):
            check_architecture(meta, arch)
        machines.append(machine.id)
    return create_units(model, application, machines, storage=storage)


def _check_spaces(
    model: ModelScope, application: Application, machine: Machine, *, refuses: bool
) -> None:
    if machine.parent and not machine.interfaces:  # A new container can reach only its host's.
        machine = model.one(Machine, machine.parent)
    for space in lacking_spaces(model, application, machine):
        problem = f"machine {machine.id} has no address in space {quoted(space)}"
        if refuses:
            cure = "choose another machine; with --force the unit uses its private address"
            raise Conflict(problem, cure=cure)
        model.warn(problem)


def architecture_of(model: ModelScope, application: Application) -> str | None:
    """That of its constraints, or else the model's, as far as its charm allows."""
    own = model.meta(application).architectures
    if len(own) == 1:
        return own[0]
    return application.constraints.over(model.record.constraints).text("arch")


def create_units(
    model: ModelScope,
    application: Application,
    machines: Sequence[str],
    principal: str | None = None,
    storage: Sequence[str] = (),
) -> list[Unit]:
    """One on each of the machines, which may repeat."""
    if not machines:
        return []
    first = model.next_number(f"unit-{application.name}", len(machines))
    units, now, held_at = [], model.revision, revision_for_new_units(model, application.name)
    for number, machine in enumerate(machines, first):
        name = f"{application.name}/{number}"
        agent = Status("allocating", f"waiting for the agent of machine {machine}", model.now)
        units.append(
            Unit(
                name,
                application.name,
                machine,
                agent,
                now,
                now,
                principal=principal,
                held_at=held_at,
            )
        )
        model.wake_unit(name)
    model.insert_all(units)
    record_statuses(model, "juju-unit", [(unit.name, unit.agent) for unit in units])
    meta = model.meta(as_run_at(model, application, held_at))
    for unit in units if storage or meta.storage else ():
        give_storage(model, unit, storage)
    for machine in dict.fromkeys(machines) if meta.lxd_profile else ():
        profiles_changed(model, machine)
    # An election reads all the application's units, and a bundle adds them one at a time.
    if any(model.exists(Heartbeat, machine=machine) for machine in dict.fromkeys(machines)):
        elect_leader(model, application.name)
    return units


@route(access="write", writes=True)
def resolve(model: ModelScope, request: Resolve) -> Outcome:
    if bool(request.units) == request.all:
        raise Invalid("name the units to resolve, or give --all, but not both")
    if request.all:
        units = model.find(Unit, columns(Unit).failure.is_not(None))
        if request.retry:
            units += [u for u in model.find(Unit, settled=0) if error_being_retried(model, u)]
    else:
        units = [model.unit(name) for name in dict.fromkeys(request.units)]
    for unit in units:
        if not unit.failure and not error_being_retried(model, unit):
            raise Conflict(f'unit "{unit.name}" is not in an error state')
        # The retry may succeed, and then a later hook would be skipped.
        if not unit.failure and not request.retry:
            raise Conflict(
                f'unit "{unit.name}" is running its failed hook again',
                cure="wait until that ends",
            )
        resolve_unit(model, unit, retry=request.retry)
    return model.outcome()


def resolve_unit(model: ModelScope, unit: Unit, *, retry: bool = True) -> None:
    """This answers the failure of any hook that has begun by now, even if it is still running."""
    agent = unit.agent
    if unit.failure:
        reason = f"{'retrying' if retry else 'skipping'} {unit.failure.hook} hook"
        agent = next_status(model, unit.name, "juju-unit", agent, "executing", reason)
    model.update(
        unit, agent=agent, failure=None, resolved=model.revision, resolved_with_retry=retry
    )
    model.wake_unit(unit.name)


@formatter(Unit)
def format_unit(_model: ModelScope, old: Unit | None, new: Unit | None) -> Iterator[str]:
    if old and is_going(old, new):
        yield f"remove unit {old.name}"
    elif new and not old and new.principal:  # Its number depends on which agent is first.
        yield f"add a unit of {new.application} beside {new.principal}"
    elif new and not old:
        yield f"add unit {new.name} on {new.machine}"
    elif old and new and old.force_at != new.force_at:
        yield f"remove unit {old.name}"
    elif old and new and old.upgrades != new.upgrades:
        yield f"put {new.name} back"  # Only a rollout's job takes a unit forward.
    elif old and new and old.resolved != new.resolved:
        yield f"{'retry' if new.resolved_with_retry else 'skip'} the failed hook of {new.name}"


def add_subordinate(model: ModelScope, principal: Unit, side: Side) -> None:
    """A unit has entered a container-scoped relation."""
    if principal.principal or model.exists(Unit, principal=principal.name, application=side.remote):
        return
    application = model.one(Application, side.remote)
    if model.meta(application).subordinate:
        create_units(model, application, [principal.machine], principal.name)
