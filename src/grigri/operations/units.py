"""Adding units, and getting them out of error."""

from collections.abc import Sequence

from grigri.domain.errors import Conflict, Invalid, failing_to, quoted
from grigri.domain.placement import parse_placements
from grigri.operations.history import next_status
from grigri.operations.leadership import elect_leader
from grigri.operations.machines import check_count, place
from grigri.operations.models import require_alive
from grigri.operations.profiles import profiles_changed
from grigri.operations.scope import ModelScope
from grigri.operations.storage.lifecycle import give_storage
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.tables import columns
from grigri.wire.applications import AddUnits, Resolve
from grigri.wire.requests import Outcome


def add_units(model: ModelScope, request: AddUnits) -> Outcome:
    application = model.application(request.application)
    with failing_to(f"add units to {quoted(application.name)}"):
        require_alive(model)
        if application.life == "dying":
            raise Conflict("it is being removed")
        if model.meta(application).subordinate:
            raise Conflict("it is a subordinate", cure="add units to its principal")
        check_count(request.num_units, "units", least=1)
        add_units_to(model, application, request.num_units, request.to, request.attach_storage)
    return model.outcome()


def add_units_to(
    model: ModelScope,
    application: Application,
    count: int,
    to: Sequence[str],
    storage: Sequence[str] = (),
    *,
    force: bool = False,
) -> list[Unit]:
    if storage and count != 1:
        raise Invalid("--attach-storage works with exactly one unit")
    units = []
    for placement in parse_placements(to, count, model.warn):
        machine = place(model, placement, application.base, application.constraints)
        if not force and machine.base not in (application.base, *model.meta(application).bases):
            raise Conflict(
                f"machine {machine.id} runs {machine.base}, and the application {application.base}",
                cure="choose another machine",
            )
        units.append(add_unit(model, application, machine, storage=storage))
    elect_leader(model, application.name)
    return units


def add_unit(
    model: ModelScope,
    application: Application,
    machine: Machine,
    principal: str | None = None,
    storage: Sequence[str] = (),
) -> Unit:
    name = f"{application.name}/{model.next_number(f'unit-{application.name}')}"
    reason = f"waiting for the agent of machine {machine.id}"
    agent = next_status(model, name, "juju-unit", None, "allocating", reason)
    model.wake_unit(name)
    now = model.revision
    unit = Unit(name, application.name, machine.id, agent, now, due=now, principal=principal)
    give_storage(model, model.insert(unit), storage)
    if model.meta(application).lxd_profile:
        profiles_changed(model, machine.id)
    return unit


def resolve(model: ModelScope, request: Resolve) -> Outcome:
    if bool(request.units) == request.all:
        raise Invalid("name the units to resolve, or give --all, but not both")
    if request.all:
        units = model.find(Unit, columns(Unit).failure.is_not(None))
    else:
        units = [model.unit(name) for name in dict.fromkeys(request.units)]
    for unit in units:
        if not unit.failure:
            raise Conflict(f'unit "{unit.name}" is not in an error state')
        reason = f"{'retrying' if request.retry else 'skipping'} {unit.failure.hook} hook"
        model.update(
            unit,
            agent=next_status(model, unit.name, "juju-unit", unit.agent, "executing", reason),
            failure=None,
            resolved=model.revision,
            resolved_with_retry=request.retry,
        )
        model.wake_unit(unit.name)
    return model.outcome()
