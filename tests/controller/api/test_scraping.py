import itertools
from collections import Counter
from contextlib import closing

import pytest

from grigri.controller.api.scraping import scrape
from grigri.controller.auth.authentication import OWNER
from grigri.domain.errors import Unavailable
from grigri.domain.status import CharmStatus, HookFailure, Status
from grigri.store.database import sqlite_url
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.wire.access import GrantModel
from grigri.wire.agent import ReportUnits, UnitProgress
from grigri.wire.machines import AddMachines
from grigri.wire.rollouts import PauseRollout, ResumeRollout
from grigri.wire.snapshot import ReadSnapshot
from grigri.wire.why import Why
from tests.support import rollouts
from tests.support.accounts import add_user
from tests.support.prometheus import promtool, series
from tests.support.world import PLAIN, WEB, World

DEFAULT = {"owner": "admin", "model": "default"}


def scraped(world, name, caller=OWNER):
    return series(scrape(world.engine, caller).decode(), f"grigri_{name}")


def failed_install(unit):
    labels = {"cause": "hook-failed", "severity": "error", "hook": "install", "kind": "unit"}
    return DEFAULT | labels | {"application": "plain", "entity": unit, "unit": unit}, 1


def write(world, kind, changes, **filters):
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(kind, changes, **filters)


@pytest.fixture
def failed(world):
    world.failing_hooks = {("plain/0", "install"), ("plain/1", "install")}
    world.deploy(PLAIN, num_units=3)
    world.settle()
    return world


def test_units_that_fail_alike_are_one_cause_with_a_series_each(failed):
    (cause,) = failed.call(Why()).causes
    assert (cause.name, cause.hook) == ("hook-failed", "install")
    assert scraped(failed, "cause") == [failed_install("plain/0"), failed_install("plain/1")]


@pytest.mark.parametrize("workload", [None, CharmStatus("waiting", "for a database", 0)])
def test_a_failure_keeps_its_series_while_its_hook_is_retried(failed, workload):
    write(failed, Unit, {"workload": workload}, name="plain/0")
    agent = failed.agent("0")
    progress = UnitProgress("executing", agent.view.revision, "running install hook")
    agent.call(ReportUnits({"plain/0": progress}))
    assert failed_install("plain/0") in scraped(failed, "cause")


@pytest.mark.parametrize(
    ("on_failure", "end", "causes"),
    [("pause", "failed", ["rollout-failed"]), ("rollback", "rolled-back", [])],
)
def test_a_rollout_has_a_series_in_each_of_its_states(world, on_failure, end, causes):
    def shown():
        ((labels, seconds),) = scraped(world, "rollout_seconds")
        found = [each for each, _ in scraped(world, "cause") if "rollout" in each["cause"]]
        assert {each["application"] for each in (labels, *found)} == {"plain"}
        return labels["state"], seconds, [each["cause"] for each in found]

    rollouts.deploy(world)
    rollouts.roll(world, on_failure=on_failure)
    assert shown() == ("running", 0, ["rollout-running"])
    world.call(PauseRollout("plain"))
    world.advance(20)
    assert shown() == ("paused", 20, ["rollout-paused"])
    rollouts.set_status(world, 1, "blocked")
    world.call(ResumeRollout("plain"))
    rollouts.run_until(world, lambda: rollouts.rollout(world).failure)
    rollouts.set_status(world, 1, "active")
    rollouts.finish(world)
    assert shown() == (end, pytest.approx(0, abs=1), causes)
    assert scraped(world, "rollout_seconds", add_user(world, "stranger")) == []


def test_only_a_models_readers_see_its_names_and_the_totals_are_for_all(failed):
    scraper = add_user(failed, "scraper")
    failed.call(GrantModel("scraper", "read"), model="controller")
    text = scrape(failed.engine, scraper).decode()
    assert "plain" not in text and '"default"' not in text
    assert ({"state": "error"}, 2) in series(text, "grigri_units")
    assert series(text, "grigri_models_hidden") == [({}, 1)]

    failed.call(GrantModel("scraper", "read"))
    assert failed_install("plain/0") in scraped(failed, "cause", scraper)
    assert scraped(failed, "models_hidden", scraper) == [({}, 0)]


def test_no_message_or_output_reaches_a_label(failed):
    write(failed, Unit, {"failure": HookFailure("start", "hunter2", "hunter2")}, name="plain/0")
    write(failed, Unit, {"workload": CharmStatus("blocked", "hunter2", 0)}, name="plain/2")
    write(failed, Machine, {"boot_warning": "hunter2"}, id="1")
    names = {labels["cause"] for labels, _ in scraped(failed, "cause")}
    assert names == {"hook-failed", "charm-blocked", "machine-warning"}
    assert b"hunter2" not in scrape(failed.engine)


@pytest.mark.slow
def test_promtool_finds_no_fault_in_a_scrape(failed):
    promtool("check", "metrics", stdin=scrape(failed.engine).decode())


@pytest.mark.parametrize("error", [Unavailable("the cloud is away"), KeyError("a bug")])
def test_a_model_whose_cloud_fails_does_not_fail_the_scrape(store_url, monkeypatch, error):
    def refuse(_base):
        raise error

    world = World(store_url, cloud_type="local")
    with closing(world.database):
        world.deploy(PLAIN)
        world.settle()
        write(world, Unit, {"failure": HookFailure("install", "exit status 1", "snap failed")})
        assert scraped(world, "cause") == [failed_install("plain/0")]
        monkeypatch.setattr(world.cloud, "runtime", refuse)
        up = {labels["model"]: value for labels, value in scraped(world, "model_up")}
        assert up == {"controller": 1, "default": 0}


def test_the_counts_are_those_of_status_for_every_mix_of_what_decides_one(world):
    machines = [
        {"status": Status(state, "why", 0), "up": state == "started", "hostname": hostname}
        for state in ("pending", "started", "down", "error")
        for hostname in ("", "host")
    ]
    choices = {
        "machine": map(str, range(len(machines))),
        "workload": [None, CharmStatus("active", "", 0), CharmStatus("maintenance", "x", 0)],
        "agent": [Status(state, "why", 0) for state in ("allocating", "idle", "executing")],
        "failure": [None, HookFailure("start", "exit status 1")],
        "started": [False, True],
        "settled": [0, 10**6],
    }
    mixes = list(itertools.product(*choices.values()))
    world.call(AddMachines(count=len(machines)))
    world.deploy(WEB, num_units=len(mixes), to=["0"] * len(mixes))
    with world.engine.model(world.uuid, writes=True) as model:
        for number, changes in enumerate(machines):
            model.update_where(Machine, changes, id=str(number))
        for number, mix in enumerate(mixes):
            model.update_where(Unit, dict(zip(choices, mix, strict=True)), name=f"web/{number}")

    status, text = world.call(ReadSnapshot()), scrape(world.engine).decode()
    for total, named, states in [
        ("units", "application_units", [u.workload for u in status.units.values()]),
        ("unit_agents", "application_unit_agents", [u.agent for u in status.units.values()]),
        ("machines", "model_machines", [m.agent for m in status.machines.values()]),
    ]:
        for name in (total, named):
            counts = {labels["state"]: value for labels, value in series(text, f"grigri_{name}")}
            assert counts == Counter(each.state for each in states), name


def test_more_units_take_no_more_statements_rows_or_series(tmp_path, monkeypatch):
    monkeypatch.setattr("grigri.operations.status.why.explaining.MAX_SUSPECTS", 5)

    def cost(units):
        world = World(sqlite_url(tmp_path / f"{units}.db"))
        with closing(world.database):
            world.deploy(WEB, num_units=units)
            write(world, Unit, {"failure": HookFailure("install", "exit status 1")})
            write(world, Machine, {"up": True, "status": Status("started", "", 0)})
            stats = world.database.query_stats
            statements, rows = stats.statements, stats.rows
            text = scrape(world.engine).decode()
            assert (DEFAULT, 1) in series(text, "grigri_causes_cut")
            return stats.statements - statements, stats.rows - rows, text.count("\n")

    assert cost(20) == cost(100)
