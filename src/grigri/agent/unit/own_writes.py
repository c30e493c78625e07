"""A unit's own writes, laid over a view that lacks them, so that its next hook need not wait."""

from dataclasses import replace

from grigri.domain.persistent import updated
from grigri.wire.hooks import Committed
from grigri.wire.view import UnitView


def with_own_writes(unit: UnitView, revision: int, committed: Committed) -> UnitView:
    """For the resolver. Of a unit's writes, only a leader's to its peers make it a hook due."""
    if revision >= committed.due:
        return unit
    for number, bags in committed.bags.items():
        relation = unit.relations.get(number)
        if relation and (bag := bags.get(relation.remote_application)):
            relation = replace(relation, remote_application_version=bag.version)
            unit = replace(unit, relations=updated(unit.relations, {number: relation}))
    return unit
