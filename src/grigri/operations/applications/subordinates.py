"""Subordinates: units that live beside a principal for as long as a relation joins the two.

In a container-scoped relation each member is in its principal's group, and sees only that group.
"""

from grigri.operations.applications.units import create_units
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.relations import Side


def add_subordinate(model: ModelScope, principal: Unit, side: Side) -> None:
    """A unit has entered a container-scoped relation."""
    if principal.principal or model.exists(Unit, principal=principal.name, application=side.remote):
        return
    application = model.one(Application, side.remote)
    if model.meta(application).subordinate:
        create_units(model, application, [principal.machine], principal.name)
