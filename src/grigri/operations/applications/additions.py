"""Adding units, machines and relations by the ordinary operations, and naming what was added."""

from grigri.domain.charm import Endpoint
from grigri.domain.names import natural_order
from grigri.operations.applications.units import add_units
from grigri.operations.machines.machines import add_machines
from grigri.operations.relations.relations import integrate
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Relation, Side
from grigri.wire.additions import CreateMachines, CreateRelation, CreateUnits


@route(access="write", writes=True)
def create_units(model: ModelScope, request: CreateUnits) -> list[str]:
    add_units(model, request.wish)
    names = model.pluck(Unit, lambda u: u.name, application=request.wish.application)
    return sorted(names, key=natural_order)[-request.wish.num_units :]


@route(access="write", writes=True)
def create_machines(model: ModelScope, request: CreateMachines) -> list[str]:
    before = set(model.pluck(Machine, lambda m: m.id))
    add_machines(model, request.wish)
    return sorted(set(model.pluck(Machine, lambda m: m.id)) - before, key=natural_order)


@route(access="write", writes=True)
def create_relation(model: ModelScope, request: CreateRelation) -> dict[str, Endpoint]:
    integrate(model, request.wish)
    newest = max(model.pluck(Relation, lambda r: r.id))
    return {side.application: side.endpoint for side in model.find(Side, relation=newest)}
