"""What a host's agent is told to delete, and what it says of its containers' power."""

import pytest

from grigri.store.records.machines import Machine
from grigri.wire.containers import FindDiscarded, ReportContainer, ReportPower
from grigri.wire.machines import AddMachines, RemoveMachines
from grigri.wire.why import Why


@pytest.fixture
def token(world):
    world.cloud.hosts_containers = False
    world.call(AddMachines("lxd"))
    world.settle()
    with world.engine.model(world.uuid) as model:
        token = model.one(Machine, "0/lxd/0").token
    world.agent("0").call(ReportContainer("0/lxd/0", token, 1, "launched", instance_id="box"))
    return token


def test_a_restore_does_not_delete_a_container_that_is_newer_than_its_backup(world, token):
    host, asked = world.agent("0"), FindDiscarded((token, "newer"))
    assert list(host.call(asked)) == ["newer"]

    with world.engine.model(world.uuid, writes=True) as model:
        model.change_model(restored=1)
    assert list(host.call(asked)) == []

    world.call(RemoveMachines(("0/lxd/0",)))
    world.settle()
    host.call(ReportContainer("0/lxd/0", token, 0, "released"))
    assert list(host.call(asked)) == [token]


def test_a_container_that_is_off_is_called_powered_off(world, token):
    world.agent("0").call(ReportPower({token: "off"}))
    (cause,) = world.call(Why()).causes
    assert (cause.summary, cause.cures) == ("container 0/lxd/0 is powered off", ())
    assert cause.advice.startswith("Power on the instance box on machine 0.")

    world.agent("0").call(ReportPower({token: "on"}))
    assert world.machine("0/lxd/0")["machine-status"]["current"] == "running"
