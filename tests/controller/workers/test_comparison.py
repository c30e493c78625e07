"""The instance poller and `audit --fix` decide alike, on a simulated cloud."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from grigri.clouds.protocol import PermanentFailure
from grigri.controller.workers.instance_poller import poll_instances
from grigri.domain.times import parse_duration
from grigri.store.records.models import Model
from grigri.store.records.storage import RetiredVolume
from grigri.wire.machines import AddMachines, Audit, RemoveMachines
from grigri.wire.why import Why
from tests.support.simulated_agent import SimulatedAgent


@pytest.fixture(params=["poller", "audit"])
def fix(request, world):
    if request.param == "poller":
        return lambda: world.advance(61)
    return lambda: world.call(Audit(fix=True))


@pytest.fixture
def twin(world):
    """A second instance under the token of machine 0, which records i-1. Neither has booted."""
    world.boots = False
    world.call(AddMachines())
    world.settle()
    return world.cloud.launch(world.cloud.specs["i-1"])


def boot(world, instance, address=None):
    spec, address = world.cloud.specs[instance.id], address or instance.addresses[0]
    world.agents[instance.id] = SimulatedAgent(world, spec, address)


@pytest.mark.parametrize("recorded_is_listed", [True, False])
def test_the_instance_with_the_agent_is_kept(world, twin, fix, recorded_is_listed):
    boot(world, twin)
    if not recorded_is_listed:
        del world.cloud.running["i-1"]
    fix()
    assert list(world.cloud.running) == [twin.id] == [world.machine("0")["instance-id"]]
    assert world.machine("0")["juju-status"]["current"] == "started"


def test_neither_is_released_before_the_agent_has_started(world, twin, fix):
    fix()
    assert len(world.cloud.running) == 2
    boot(world, world.cloud.running["i-1"])
    fix()
    assert list(world.cloud.running) == ["i-1"]


def test_neither_is_released_if_the_agent_has_the_address_of_neither(world, twin, fix):
    boot(world, twin, "192.0.2.9")
    fix()
    assert len(world.cloud.running) == 2
    assert [each.kind for each in world.call(Audit()).findings] == ["undecided"]
    world.advance(61)
    assert "may run on it, or on i-1" in world.call(Why()).causes[0].summary


def test_an_address_that_both_instances_have_decides_nothing(world, twin, fix):
    bridge = "172.17.0.1"
    for name, each in world.cloud.running.items():
        world.cloud.running[name] = replace(each, addresses=(*each.addresses, bridge))
    boot(world, twin, bridge)
    fix()
    assert len(world.cloud.running) == 2


def test_an_instance_that_is_listed_again_has_not_vanished(world):
    world.call(AddMachines())
    world.settle()
    world.agent("0").silent = True
    world.cloud.running["i-1"] = replace(world.cloud.running["i-1"], state="stopped")
    world.cloud.instances = list
    world.advance(125)
    assert "has vanished" in world.call(Why()).causes[0].summary
    del world.cloud.instances
    world.advance(61)
    (cause,) = world.call(Why()).causes
    assert cause.summary.startswith("machine 0 is powered off")
    assert cause.cures == ("grigri start-machine 0",)


def test_a_new_instance_has_a_minute_to_be_listed(world):
    world.call(AddMachines())
    world.settle()
    world.cloud.instances = list
    world.now += 59
    assert world.call(Audit(fix=True)).findings == []
    world.settle()
    assert world.machine("0")["juju-status"]["current"] == "started"
    world.now += 2
    assert [each.kind for each in world.call(Audit(fix=True)).findings] == ["missing"]


def test_a_slow_listing_does_not_use_up_that_minute(world):
    def slow_and_stale():
        world.now += 90
        return []

    world.call(AddMachines())
    world.settle()
    world.cloud.instances = slow_and_stale
    assert world.call(Audit(fix=True)).findings == []


@pytest.mark.slow
@pytest.mark.parametrize("error", [PermanentFailure("it is locked"), KeyError("it is locked")])
def test_a_stray_that_cannot_be_released_shows_and_holds_up_no_other(world, fix, error):
    def release(instance_id, _token=None):
        if instance_id == "i-1":
            raise error
        world.cloud.running.pop(instance_id)

    world.call(AddMachines(count=3))
    world.settle()
    late = dict(world.cloud.running)
    world.call(RemoveMachines(("0", "1", "2")))
    world.settle()
    world.cloud.running, world.cloud.release = late, release
    fix()
    assert list(world.cloud.running) == ["i-1"]

    world.advance(140)
    (cause,) = world.call(Why()).causes
    assert cause.summary.startswith("cannot release a stray instance of cloud simulated/one: i-1: ")
    assert "it is locked" in cause.summary and cause.summary in world.progress().failures[0]
    del world.cloud.release
    world.advance(61)
    assert (world.cloud.running, world.call(Why()).causes) == ({}, ())


def test_a_volume_that_cannot_be_destroyed_holds_up_neither_another_nor_the_poll(world):
    class Volumes:
        def destroy(self, name):
            tried.add(name)
            raise PermanentFailure("in use")

    tried, world.cloud.volumes = set(), Volumes
    world.call(AddMachines())
    world.settle()
    with world.engine.model(world.uuid, writes=True) as model:
        model.insert_all([RetiredVolume(name, model.record.site, world.now) for name in "ab"])
    world.cloud.running["i-1"] = replace(world.cloud.running["i-1"], message="Busy")
    world.advance(61)
    assert (tried, world.machine("0")["machine-status"]["message"]) == ({"a", "b"}, "Busy")
    (cause,) = world.call(Why(), model="controller").causes
    assert cause.summary.endswith("volume a: in use; volume b: in use")


@pytest.mark.parametrize("is_duplicate", [False, True])
def test_a_stray_that_stays_releasing_shows_and_fails_no_wait(world, is_duplicate):
    world.call(AddMachines())
    world.settle()
    stray = replace(world.cloud.running["i-1"], id="slow", state="releasing", message="Erasing")
    if not is_duplicate:
        world.call(RemoveMachines(("0",)))
        world.settle()
    world.cloud.running["slow"], world.cloud.release = stray, lambda *_: None
    world.advance(61)
    (first,) = world.call(Why()).causes
    world.advance(70)
    (cause,) = world.call(Why()).causes
    assert cause.summary == world.status()["model"]["model-status"]["message"]
    assert cause.summary.endswith("of cloud simulated/one: the cloud still has slow: Erasing")
    assert parse_duration(cause.chain[0].message[4:]) >= 70
    assert (first.severity, world.progress().failures) == ("waiting", ())
    del world.cloud.running["slow"]
    world.advance(11)
    assert world.call(Why()).causes == ()


def test_an_unknown_instance_is_a_warning_of_the_controllers_model_until_it_has_gone(world):
    world.call(AddMachines())
    world.settle()
    world.cloud.running["odd"] = replace(world.cloud.running["i-1"], id="odd", token="other")
    world.advance(61)
    (cause,) = world.call(Why(), model="controller").causes
    assert cause.severity == "warning" and cause.summary.endswith("on record for odd")
    assert "audit --fix" in cause.advice and "odd" in world.cloud.running
    assert world.call(Why()).causes == ()
    world.call(Audit(fix=True))
    world.settle()
    assert world.call(Why(), model="controller").causes == ()


def test_an_unknown_instance_costs_no_listing_but_the_pollers_until_there_is_news(world):
    world.call(AddMachines())
    world.settle()
    world.cloud.running["odd"] = odd = replace(world.cloud.running["i-1"], id="odd", token="other")
    world.advance(61)
    world.cloud.instances = Mock(wraps=world.cloud.instances)
    world.advance(180)
    assert world.cloud.instances.call_count == 3
    world.cloud.running["odder"] = replace(odd, id="odder")
    world.advance(61)
    assert world.call(Why(), model="controller").causes[0].summary.endswith("for odd, odder")
    del world.cloud.running["odd"], world.cloud.running["odder"]
    world.advance(61)
    assert world.call(Why(), model="controller").causes == ()


def test_a_poll_writes_nothing_for_a_stray_that_has_its_job(world, monkeypatch):
    world.call(AddMachines())
    world.settle()
    world.cloud.running["slow"] = replace(world.cloud.running["i-1"], id="slow", state="releasing")
    world.cloud.running["odd"] = replace(world.cloud.running["i-1"], id="odd", token="other")
    world.cloud.release = lambda *_: None
    world.advance(61)
    with world.engine.model(world.uuid) as model:
        owner = model.pluck(Model, lambda m: m.uuid, name="controller")[0]
        binding = model.cloud_binding.name
    monkeypatch.setattr(world.engine.database, "write", write := Mock())
    assert poll_instances(world.engine, owner, binding) and not write.called


def test_an_instance_whose_id_is_lost_is_known_by_its_token(world, fix):
    world.call(AddMachines())
    world.settle()
    lost = replace(world.cloud.running["i-1"], id="unknown", addresses=(), id_is_lost=True)
    world.cloud.instances = lambda: [lost]
    world.advance(125)
    fix()
    machine = world.machine("0")
    assert (machine["instance-id"], machine["juju-status"]["current"]) == ("i-1", "started")
    assert world.call(Audit()).findings == []
