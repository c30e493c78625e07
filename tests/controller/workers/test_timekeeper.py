import pytest

from grigri.clouds.protocol import PassingFailure
from grigri.controller.workers import jobs
from grigri.controller.workers.timekeeper import Timekeeper
from grigri.operations.job_failures import failing_jobs
from grigri.store.records.jobs import Job
from grigri.wire.applications import Integrate, RemoveApplications
from grigri.wire.machines import AddMachines, RemoveMachines
from grigri.wire.models import SetModelConfig
from tests.support.world import DB, WEB


def state(world):
    return world.machine("0")["juju-status"]["current"]


@pytest.fixture
def booting(world):
    world.boots = False
    world.call(SetModelConfig({"boot-timeout": "20s"}))
    world.call(AddMachines())
    world.settle()
    return world


def assert_has_its_whole_time(world):
    world.advance(19)
    assert state(world) == "pending"
    world.advance(2)
    assert state(world) == "error"


@pytest.mark.parametrize("seconds", [-600, 600])
def test_a_step_of_the_clock_neither_ends_nor_postpones_a_boot_timeout(booting, seconds):
    booting.step_clock(seconds)
    assert_has_its_whole_time(booting)


@pytest.mark.parametrize(("seconds", "failures"), [(600, 0), (25, 1)])
def test_a_suspension_or_an_outage_does_not_count_against_a_boot(booting, seconds, failures):
    timekeeper = Timekeeper(booting.engine)
    timekeeper.tick()
    booting.now += seconds
    booting.database.failures += failures
    timekeeper.tick()
    assert_has_its_whole_time(booting)


@pytest.mark.parametrize("days", [1, 30])
def test_a_late_launch_is_released_though_the_clock_has_stepped_on(world, days):
    world.cloud.faults.append("late")
    world.call(AddMachines())
    world.settle()
    world.call(RemoveMachines(("0",)))
    world.step_clock(days * 24 * 3600)
    world.advance(5)
    world.cloud.land_late_launches()
    assert world.cloud.running
    world.advance(70)
    assert world.cloud.running == {}


def test_a_job_that_runs_as_the_clock_goes_back_does_not_wait_for_it(booting, monkeypatch):
    def poll(*_):
        polls.append(booting.now)
        if len(polls) == 1:
            booting.now -= 600
            booting.stepped -= 600
            timekeeper.tick()
        return polls[-1] + 1000

    polls, timekeeper = [], Timekeeper(booting.engine)
    timekeeper.tick()
    booting.settle()
    booting.now += 900
    monkeypatch.setitem(jobs._HANDLERS, "survey", poll)
    booting.settle()
    assert polls == [booting.now + 600, booting.now]


def test_time_that_passes_as_usual_writes_nothing(booting):
    timekeeper = Timekeeper(booting.engine)
    timekeeper.tick()
    before = booting.dump()
    booting.now += 10
    timekeeper.tick()
    assert booting.dump() == before


def test_a_retry_does_not_wait_for_a_clock_that_went_back(world):
    world.cloud.faults += [PassingFailure("busy"), PassingFailure("busy")]
    world.call(AddMachines())
    world.settle()
    world.step_clock(-86_400)
    world.settle()
    assert state(world) == "started"


@pytest.mark.parametrize("seconds", [-600, 600])
def test_a_forced_removal_waits_its_minute_for_hooks_whatever_the_clock_does(world, seconds):
    def remaining():
        applications = world.status()["applications"]
        return len(applications.get("db", {}).get("units", ())), "db" in applications

    world.deploy(DB)
    world.deploy(WEB)
    world.call(Integrate("web", "db"))
    world.settle()
    world.agent("0").silent = world.agent("1").silent = True
    world.call(RemoveApplications(("db",), force=True))
    world.step_clock(seconds)
    world.advance(55)
    assert remaining() == (1, True)
    world.advance(6)
    assert remaining() == (0, False)


def test_a_failing_job_counts_as_lasting_before_the_clock_has_caught_up(world):
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Job, {"attempts": 9, "failing_since": model.now}, kind="prune")
    world.step_clock(-86_400)
    world.now += 60
    with world.engine.model(world.uuid) as model:
        assert [each.is_persistent for each in failing_jobs(model)] == [True]
