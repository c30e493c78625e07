"""`audit --fix --dry-run`, against a simulated controller and cloud."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from grigri.client import Client
from grigri.store.database import sqlite_url
from grigri.wire.machines import AddMachines


@pytest.fixture
def store_url(tmp_path):
    return sqlite_url(tmp_path / "store.db")


def test_the_plan_names_what_would_be_fixed_and_fixes_nothing(run, world, monkeypatch):
    monkeypatch.setattr(Client, "for_model", lambda _name: nullcontext(world))
    world.call(AddMachines())
    world.settle()
    lost = world.cloud.running.pop("i-1")
    world.cloud.running["stranger"] = replace(lost, id="stranger", token="other")
    world.now += 61
    before = world.dump()["machines"]
    release, mark = run("audit", "--fix", "--dry-run").out.splitlines()
    assert release.startswith("release instance stranger: it is marked as this controller's")
    assert mark == "put machine 0 in error: its instance i-1 has gone"
    assert (world.dump()["machines"], set(world.cloud.running)) == (before, {"stranger"})
    run("audit", "--fix")
    assert not world.cloud.running
    assert world.machine("0")["machine-status"]["message"].startswith("the instance i-1")
