"""Recording what a model's machines and units stand for in a bundle, for its next deploy."""

from collections import defaultdict
from collections.abc import Mapping

from grigri.domain.bundles.matching import Targets
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine


def record_machines(model: ModelScope, targets: Targets, machines: Mapping[str, str]) -> None:
    """One on which the bundle puts no unit is recorded under the first of its applications."""
    tenants: defaultdict[str | None, set[str]] = defaultdict(set)
    for name in targets:
        for target in targets[name]:
            tenants[target.machine].add(name)
    wanted = {
        machine: dict.fromkeys(sorted(tenants[number]) or sorted(targets)[:1], number)
        for number, machine in machines.items()
    }
    for machine, old in model.pluck(Machine, lambda m: (m.id, m.bundle_numbers), life="alive"):
        new = {name: old[name] for name in old if name not in targets} | wanted.get(machine, {})
        if new != old:
            model.update(model.one(Machine, machine), bundle_numbers=new)


def record_units(model: ModelScope, targets: Targets, positions: Mapping[str, int]) -> None:
    for unit, application, old in model.pluck(
        Unit, lambda u: (u.name, u.application, u.bundle_position), life="alive"
    ):
        if application in targets and positions.get(unit) != old:
            model.update(model.one(Unit, unit), bundle_position=positions.get(unit))
