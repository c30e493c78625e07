"""Spreading an application's machines over a cloud's availability zones."""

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
    own = units.application.in_(model.pluck(Unit, lambda u: u.application, machine=machine.id))
    is_peer: sa.ColumnElement[bool] = model.exists_for(
        Unit, own, units.machine == columns(Machine).id
    )
    if machine.runs_controller:
        is_peer = columns(Machine).runs_controller.is_(True)

    def crowding(zone: str) -> tuple[bool, int, int]:
        peers = model.count(Machine, others, is_peer, zone=zone, life="alive")
        everyone = model.count(Machine, others, zone=zone, life="alive")
        return zone in machine.full_zones, peers, everyone

    return min(zones, key=crowding)
