"""stop-machine and start-machine, with the real store, operations and jobs."""

from dataclasses import replace

import pytest

from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.controller.api.monitoring import scrape
from grigri.controller.daemon.restored_store import read_replaced
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.operations.models.restoring import Replaced, start_history
from grigri.store.records.machines import Machine
from grigri.wire.agent import Watch
from grigri.wire.applications import (
    AddUnits,
    Integrate,
    Refresh,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
    SetConfig,
)
from grigri.wire.machines import (
    AddMachines,
    Audit,
    AwaitPower,
    RemoveMachines,
    StartMachines,
    StopMachines,
)
from grigri.wire.models import DestroyModel, SetModelConfig
from grigri.wire.ssh import FindShell
from grigri.wire.status import AwaitStatus
from grigri.wire.storage import AddStorage
from grigri.wire.tasks import AwaitOperation, Exec
from grigri.wire.why import Why
from tests.support.plans import planned
from tests.support.simulated_cloud import Crash, SimulatedCloud
from tests.support.world import DB, PLAIN, SIDECAR, WEB


@pytest.fixture
def shop(world):
    """db/0, the leader, and db/1 on machines 0 and 1, and web/0 on machine 2."""
    world.deploy(DB, num_units=2)
    world.deploy(WEB)
    world.call(Integrate("web", "db"))
    world.settle()
    return world


def stop(world, *machines, **options):
    world.call(StopMachines(machines, **options))
    world.advance(1)


def start(world, *machines):
    world.hooks.clear()
    world.call(StartMachines(machines))
    world.advance(2)


def state(world, machine):
    status = world.machine(machine)["juju-status"]
    return status["current"], status.get("message", "")


def is_settled(progress):
    return progress.failures == progress.pending == ()


def leader(world):
    units = world.status()["applications"]["db"]["units"]
    return [name for name, unit in units.items() if unit.get("leader")]


def test_a_stopped_machine_is_no_error_and_stays_stopped(shop):
    stop(shop, "0")
    assert is_settled(shop.call(AwaitPower(("0",), off=True)))
    assert leader(shop) == ["db/1"]

    shop.advance(200)
    assert state(shop, "0") == ("stopped", "stopped by stop-machine")
    unit = shop.unit("db/0")
    assert unit["juju-status"]["current"] == "stopped"
    assert unit["workload-status"]["message"] == "machine 0 is stopped"
    assert is_settled(shop.progress()) and is_settled(shop.progress("db/0"))
    answer = shop.call(Why())
    assert (answer.causes, answer.stopped) == ((), ("0",))
    assert shop.call(Audit()).findings == []
    metrics = scrape(shop.engine).decode()
    assert 'state="stopped"' in metrics and '"lost"' not in metrics and '"down"' not in metrics
    assert shop.cloud.off == {"i-1"}


def test_a_start_runs_start_and_then_what_changed_and_takes_the_new_address(shop):
    shop.deploy(PLAIN, to=("2",))
    shop.settle()
    stop(shop, "2")
    assert shop.status()["applications"]["web"]["application-status"]["message"] == (
        "all its units are stopped"
    )
    shop.call(SetConfig("plain", {"size": 2}))
    shop.call(RemoveRelation(("web", "db")))
    shop.settle()
    assert is_settled(shop.progress())  # The relation has gone, and so can be made again.
    shop.call(Integrate("web", "db"))

    start(shop, "2")
    assert is_settled(shop.call(AwaitPower(("2",), off=False))) and is_settled(shop.progress())
    assert shop.hook_names("plain/0") == ["start", "config-changed"]
    assert shop.hook_names("web/0")[:5] == [
        "start",
        *["data-relation-departed"] * 2,
        "data-relation-broken",
        "data-relation-created",
    ]
    assert shop.unit("web/0")["public-address"] == "192.0.2.1"
    assert shop.unit("web/0")["leader"]


def test_the_cloud_is_asked_only_once_the_agent_is_idle_and_a_start_can_call_it_off(shop):
    shop.agent("0").silent = True
    stop(shop, "0")
    assert shop.progress().pending == (
        "machine 0: stopping: waiting for its hooks and tasks to end",
    )
    assert "stop-machine --force 0" in shop.call(Why()).causes[0].advice

    shop.agent("0").silent = False
    start(shop, "0")
    assert state(shop, "0") == ("started", "")
    assert (shop.hooks, shop.cloud.restarts, leader(shop)) == ({}, {}, ["db/0"])


def test_an_agent_that_is_silent_holds_a_stop_up_for_one_lease(shop):
    shop.agent("0").silent = True
    stop(shop, "0")
    shop.advance(75)
    assert state(shop, "0")[0] == "stopped"


def test_a_leader_leads_until_its_power_is_off_and_force_cuts_that(shop):
    shop.cloud.slow_to_stop = True
    stop(shop, "0", "1")
    shop.advance(100)
    assert (state(shop, "0"), leader(shop)) == (("pending", "stopping: shutting down"), ["db/0"])
    stop(shop, "0", force=True)
    assert (state(shop, "0")[0], leader(shop)) == ("stopped", [])
    assert "start-machine" in shop.refusal(Exec("true", units=("db/leader",)))


def test_the_agent_shuts_down_where_the_cloud_could_only_cut_the_power(shop):
    shop.cloud.signals_shutdown = False
    shop.agent("1").silent = True
    shop.advance(75)
    stop(shop, "0", "1")
    assert shop.agent("0").view.machine.power_off
    (failure,) = shop.call(AwaitPower(("0", "1"), off=True)).failures
    assert failure.startswith("machine 1") and failure.endswith("--force cuts its power")
    shop.cloud.power_off("i-1")
    shop.advance(2)
    assert state(shop, "0")[0] == "stopped" and not shop.agent("0").call(Watch()).machine.power_off


def test_a_shutdown_that_has_begun_ends_before_a_start(shop):
    shop.cloud.slow_to_stop = True
    stop(shop, "0")
    start(shop, "0")
    assert shop.call(AwaitPower(("0",), off=True)).failures == (
        "machine 0 has since been asked to start",
    )
    shop.cloud.power_off("i-1")
    shop.advance(5)
    assert state(shop, "0") == ("started", "") and shop.hook_names("db/0")[0] == "start"


def test_containers_follow_their_host_unless_they_were_stopped_by_themselves(world):
    world.deploy(PLAIN, to=("lxd",))
    world.call(AddMachines("lxd:0"))
    world.settle()
    stop(world, "0/lxd/1")
    assert planned(world, StopMachines(("0",))).changes == (
        "stop machine 0",
        "stop machine 0/lxd/0, with plain/0",
    )
    stop(world, "0")
    assert state(world, "0/lxd/0") == ("stopped", "stopped with machine 0")
    assert "'grigri start-machine 0 0/lxd/0'" in world.refusal(StartMachines(("0/lxd/0",)))

    start(world, "0")
    states = [state(world, name)[0] for name in world.machine_ids()]
    assert states == ["started", "started", "stopped"]
    assert is_settled(world.call(AwaitPower(("0",), off=False)))


@pytest.mark.parametrize("unnoticed", [False, True])
def test_a_machine_that_was_shut_down_by_something_else_is_started(shop, unnoticed):
    shop.cloud.power_off("i-3")
    if not unnoticed:
        shop.advance(61)
        assert shop.call(Why()).causes[0].cures == ("grigri start-machine 2",)
    start(shop, "2")
    assert state(shop, "2") == ("started", "") and shop.hook_names("web/0") == ["start"]


def test_a_start_of_a_machine_that_runs_disturbs_nothing_and_one_that_is_down_says_so(shop):
    shop.agent("1").silent = True
    shop.advance(75)
    start(shop, "0", "1")
    assert (shop.hooks, state(shop, "0")) == ({}, ("started", ""))
    (failure,) = shop.call(AwaitPower(("0", "1"), off=False)).failures
    assert failure.startswith("machine 1 is on, but down")


def test_a_machine_whose_agent_does_not_come_back_is_down(shop):
    stop(shop, "2")
    shop.agent("2").silent = True
    start(shop, "2")
    assert shop.unit("web/0")["juju-status"]["current"] == "rebooting"
    with shop.engine.model(shop.uuid) as model:
        shop.now = model.one(Machine, "2").boot_deadline
    shop.settle()
    assert state(shop, "2")[0] == "down"


def test_a_short_boot_timeout_leaves_a_machine_one_lease_to_be_heard(shop):
    shop.call(SetModelConfig({"boot-timeout": "5s"}))
    stop(shop, "2")
    shop.agent("2").silent = True
    start(shop, "2")
    shop.advance(50)
    assert state(shop, "2") == ("pending", "starting: waiting for its agent")
    shop.advance(15)
    assert state(shop, "2")[0] == "down"


@pytest.mark.parametrize("has_crashed", [False, True])
def test_a_machine_that_is_booting_can_be_started_again(shop, has_crashed):
    stop(shop, "2")
    shop.agent("2").silent = True
    start(shop, "2")
    if has_crashed:
        shop.cloud.power_off("i-3")
    start(shop, "2")
    assert state(shop, "2") == ("pending", "starting: waiting for its agent")
    shop.agent("2").silent = False
    shop.advance(15)
    assert state(shop, "2") == ("started", "")
    shop.advance(1300)
    assert state(shop, "2") == ("started", "")


def test_a_machine_that_something_else_starts_runs_nothing_and_is_stopped_again(shop):
    stop(shop, "2")
    shop.hooks.clear()
    shop.cloud.start_instance("i-3", "")
    shop.advance(1)
    assert (shop.hooks, shop.cloud.off, state(shop, "2")[0]) == ({}, {"i-3"}, "stopped")


def test_a_refusal_fails_the_wait_at_once_and_a_start_gives_the_stop_up(shop):
    shop.cloud.power_faults += [PermanentFailure("it is protected")] * 2
    stop(shop, "0")
    (failure,) = shop.call(AwaitPower(("0",), off=True)).failures
    assert failure.endswith("it is protected") and shop.progress().failures == (failure,)
    assert [cause.name for cause in shop.call(Why()).causes] == ["power-refused"]
    start(shop, "0")
    assert state(shop, "0") == ("started", "") and not shop.cloud.off


@pytest.mark.parametrize("fault", [Crash(), PassingFailure("busy"), PermanentFailure("no room")])
def test_a_call_that_fails_is_made_again(shop, fault):
    for switch, outcome in ((stop, "stopped"), (start, "started")):
        shop.cloud.power_faults.append(fault)
        switch(shop, "0")
        shop.advance(61)
        assert state(shop, "0")[0] == outcome and is_settled(shop.progress())


def test_what_needs_the_machine_is_refused_with_the_cure(shop):
    stop(shop, "2")
    for request in (
        Exec("true", units=("web/0",)),
        Exec("true", machines=("2",)),
        FindShell("web/0"),
        AddUnits("db", to=("2",)),
        AddMachines("lxd:2"),
        AddStorage("web/0", {"data": ""}),
        RemoveUnits(("db/0", "web/0")),
        RemoveApplications(("web",)),
    ):
        refusal = shop.refusal(request)
        assert "machine 2 is stopped" in refusal and "'grigri start-machine 2'" in refusal
    assert "web/0 cannot be active" in shop.call(AwaitStatus("active")).failures[0]


def test_a_task_fails_at_once_on_a_stopped_machine_and_holds_up_no_other(shop):
    queued = shop.call(Exec("true", machines=("2",)))
    stop(shop, "2")
    (task,) = shop.call(AwaitOperation(queued.id)).tasks
    assert (task.status, task.message) == ("failed", "machine 2 was stopped")
    tasks = shop.call(Exec("true", all=True)).tasks
    assert [each.status for each in tasks] == ["pending", "pending", "failed"]


@pytest.mark.parametrize(
    "removal",
    [
        RemoveUnits(("web/0",), force=True),
        RemoveApplications(("web",), force=True),
        RemoveMachines(("2",), force=True),
        DestroyModel(),
    ],
)
def test_a_removal_does_not_wait_for_a_stopped_machine(shop, removal):
    stop(shop, "2")
    shop.call(removal)
    shop.settle()
    assert "i-3" not in shop.cloud.running and not shop.cloud.restarts


def test_a_subordinate_that_is_to_go_says_what_it_waits_for(shop):
    shop.deploy(SIDECAR, num_units=None)
    shop.call(Integrate("sidecar", "web"))
    shop.settle()
    stop(shop, "2")
    shop.call(RemoveRelation(("sidecar", "web")))
    shop.settle()
    assert "sidecar/0 cannot be removed while machine 2" in shop.progress().failures[0]
    assert shop.call(Why("sidecar/0")).causes[0].cures == ("grigri start-machine 2",)
    start(shop, "2")
    assert shop.hook_names("sidecar/0")[-2:] == ["stop", "remove"] and is_settled(shop.progress())


def test_a_rolling_refresh_passes_over_a_stopped_unit_which_changes_at_its_start(shop):
    stop(shop, "1")
    shop.call(Refresh("db", shop.upload(replace(DB, summary="new")), rolling=RolloutPolicy()))
    shop.advance(20)
    assert is_settled(shop.progress()) and "upgrade-charm" not in shop.hook_names("db/1")
    start(shop, "1")
    assert shop.hook_names("db/1")[0] == "upgrade-charm"


def test_a_rolling_refresh_gives_a_stopped_unit_nothing_that_no_other_has_tried(shop):
    stop(shop, "0", "1")
    shop.call(Refresh("db", shop.upload(replace(DB, summary="new")), rolling=RolloutPolicy()))
    shop.advance(20)
    assert "cannot take its turn yet: machine 0 is stopped" in shop.progress().pending[0]


def test_one_machine_that_cannot_stop_refuses_the_whole_request(shop):
    shop.call(AddMachines())
    assert "machine 9 not found" in shop.refusal(StopMachines(("0", "9")))
    assert "machine 3: it is still being provisioned" in shop.refusal(StopMachines(("0", "3")))
    shop.call(RemoveUnits(("web/0",)))
    assert "its unit web/0 is being removed" in shop.refusal(StopMachines(("0", "2")))
    with shop.engine.model(shop.uuid, writes=True) as model:
        model.update_where(Machine, {"runs_controller": True}, id="1")
    assert "the controller runs on it" in shop.refusal(StopMachines(("0", "1")))


def test_a_cloud_without_the_capability_refuses(shop, monkeypatch):
    """Such as a plug-in that is older than the capability."""
    kept = {k: v for k, v in vars(SimulatedCloud).items() if not k.endswith(("_instance", "__"))}
    monkeypatch.setattr(shop.cloud, "__class__", type("EarlierCloud", (), kept))
    for request in (StopMachines(("0",)), StartMachines(("0",))):
        assert "the simulated cloud cannot power a machine off and on" in shop.refusal(request)


def test_a_restore_changes_no_machines_power(shop):
    stop(shop, "1")
    with shop.engine.model(shop.uuid) as model:
        backup = model.find(Machine)
    stop(shop, "0")
    start(shop, "1")
    replaced = read_replaced(shop.database)[shop.uuid]

    def restore(replaced):
        with shop.engine.model(shop.uuid, writes=True) as model:
            for machine in backup:
                model.put(machine)
            start_history(model, replaced)
            for machine in backup:
                model.wake_machine(machine.id)
        shop.advance(61)
        return [state(shop, name)[0] for name in "01"]

    assert restore(replaced) == ["stopped", "started"]
    assert (shop.cloud.off, shop.cloud.restarts) == ({"i-1"}, {"i-2": 1})
    assert restore(Replaced()) == ["down", "stopped"]  # With its store lost, the backup decides.
