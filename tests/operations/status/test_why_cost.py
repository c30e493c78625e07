"""What `why` costs, counted and not timed. The dashboard asks it at each change."""

from contextlib import closing

import pytest

from grigri.domain.status import CharmStatus, HookFailure, Status
from grigri.store.database import sqlite_url
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.wire.machines import AddMachines
from grigri.wire.why import Why
from tests.support.world import WEB, World

FAULTS = {
    "none": ({}, {}),
    "failed hooks": ({"failure": HookFailure("install", "exit status 1")}, {}),
    "blocked": ({"workload": CharmStatus("blocked", "no data", 0)}, {}),
    "busy": ({"settled": 0}, {}),
    "dying": ({"life": "dying"}, {}),
    "lost agents": ({}, {"up": False, "status": Status("down", "silent", 0)}),
}


def costs_at(folder, units):
    """Statements and rows for each trouble, when it is written straight onto every unit."""
    world, costs = World(sqlite_url(folder / f"{units}.db")), {}
    well_unit = {"failure": None, "workload": None, "settled": 10**6, "life": "alive"}
    well_machine = {"up": True, "hostname": "host", "status": Status("started", "", 0)}
    with closing(world.database):
        world.call(AddMachines(count=units // 2))
        world.deploy(WEB, num_units=units, to=[str(each // 2) for each in range(units)])
        for name, (of_units, of_machines) in FAULTS.items():
            with world.engine.model(world.uuid, writes=True) as model:
                model.update_where(Unit, well_unit | of_units)
                model.update_where(Machine, well_machine | of_machines)
            query_stats = world.database.query_stats
            statements, rows = query_stats.statements, query_stats.rows
            assert bool(world.call(Why()).causes) == (name != "none")
            costs[name] = query_stats.statements - statements, query_stats.rows - rows
    return costs


def test_more_troubled_units_than_a_page_take_no_more_statements_or_rows(tmp_path, monkeypatch):
    for module in ("explaining", "removals"):
        monkeypatch.setattr(f"grigri.operations.status.why.{module}.MAX_SUSPECTS", 5)
    small, large = costs_at(tmp_path, 20), costs_at(tmp_path, 100)
    for name in FAULTS:
        assert large[name] == pytest.approx(small[name], abs=3), name
