"""Spreading an application's machines over a cloud's availability zones."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.store.tables import columns


def emptiest_zone(model: ModelScope, machine: Machine, zones: Sequence[str]) -> str:
    """The one with the fewest machines of its kind, then of the model. Full ones last."""
    if len(zones) < 2:
        return next(iter(zones), "")
    units, others = columns(Unit), columns(Machine).id != machine.id
    own = units.application.in_(model.pluck(Unit, "application", machine=machine.id))
    is_peer: sa.ColumnElement[bool] = model.exists_for(
        Unit, own, units.machine == columns(Machine).id
    )
    if machine.runs_controller:
        is_peer = columns(Machine).runs_controller.is_(True)
    peers = Counter(model.pluck(Machine, "zone", others, is_peer, life="alive"))
    everyone = Counter(model.pluck(Machine, "zone", others, life="alive"))
    return min(zones, key=lambda zone: (zone in machine.full_zones, peers[zone], everyone[zone]))
