"""One instance a machine, and a reason for every wait, on a simulated cloud that misbehaves."""

import threading
from dataclasses import replace

import pytest

from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.controller.auth.authentication import AgentCaller
from grigri.controller.workers import provisioner
from grigri.controller.workers.instance_poller import poll_instances
from grigri.operations.machines.launches import MAX_ATTEMPTS
from grigri.wire.agent import ReportBoot
from grigri.wire.machines import AddMachines, Audit, RemoveMachines, RetryProvisioning
from grigri.wire.models import DestroyModel, SetModelConfig
from grigri.wire.why import Why
from tests.support.simulated_cloud import Crash
from tests.support.world import PLAIN

QUOTA = "QUOTA_EXCEEDED: quota 'CPUS' exceeded"


def state(world, machine):
    status = world.machine(machine)["juju-status"]
    return status["current"], status.get("message", "")


def test_a_permanent_failure_is_an_error_at_once_and_its_unit_says_so(world):
    world.cloud.faults.append(PermanentFailure(QUOTA))
    world.deploy(PLAIN)
    world.advance(600)
    assert state(world, "0") == ("error", QUOTA)
    assert world.cloud.launches == 1
    message = world.unit("plain/0")["workload-status"]["message"]
    assert message == f"waiting for machine 0, which failed: {QUOTA}"
    for names in ((), ("plain",), ("plain/0",), ("0",)):
        assert QUOTA in world.progress(*names).failures[0]


def test_a_failed_container_leaves_its_host_started(world):
    world.cloud.faults.extend([None, PermanentFailure("no such image")])
    world.call(AddMachines("lxd"))
    world.settle()
    assert state(world, "0") == ("started", "")
    assert state(world, "0/lxd/0") == ("error", "no such image")


def test_a_unit_in_a_container_names_its_failed_host(world):
    world.cloud.faults.append(PermanentFailure(QUOTA))
    world.deploy(PLAIN, to=("lxd",))
    world.settle()
    assert (
        f"machine 0, which failed: {QUOTA}" in world.unit("plain/0")["workload-status"]["message"]
    )
    assert "retry-provisioning 0'" in world.progress("plain").failures[0]


def test_transient_failures_show_the_attempt_and_then_vanish(world):
    world.cloud.faults.extend([PassingFailure("throttled"), PassingFailure("try later")])
    world.call(AddMachines())
    world.settle()
    assert state(world, "0") == ("pending", "retrying, attempt 2 of 5: throttled")
    world.advance(1)
    assert state(world, "0") == ("pending", "retrying, attempt 3 of 5: try later")
    world.advance(3)
    assert state(world, "0") == ("started", "")
    assert world.machine("0")["machine-status"]["message"] == "Running"


def test_transient_failures_end_in_an_error(world):
    world.cloud.faults.extend([PassingFailure("throttled")] * 20)
    world.call(AddMachines())
    world.advance(600)
    assert state(world, "0") == ("error", "gave up after 5 attempts: throttled")
    assert world.cloud.launches == MAX_ATTEMPTS


def test_an_exception_is_its_machines_error_and_nothing_more(world):
    world.cloud.faults.append(KeyError("postruncmd"))
    world.call(AddMachines(count=2))
    world.settle()
    assert state(world, "0") == ("error", "unexpected KeyError: 'postruncmd'")
    assert state(world, "1") == ("started", "")


def test_silence_becomes_an_error_that_names_the_last_stage(world):
    world.boots = False
    world.call(SetModelConfig({"boot-timeout": "2m"}))
    world.call(AddMachines())
    world.settle()
    world.call(ReportBoot("downloading the agent"), AgentCaller(world.uuid, "0", enrolled=False))
    world.advance(119)
    assert state(world, "0") == ("pending", "booting: downloading the agent")
    world.advance(1)
    assert state(world, "0") == (
        "error",
        "the agent did not connect within 2m; the last boot stage was: downloading the agent",
    )

    world.boots = True
    world.call(RetryProvisioning(("0",)))
    world.settle()
    assert state(world, "0") == ("started", "")
    assert (list(world.cloud.running), world.cloud.most_at_once) == (["i-2"], 1)


def test_a_retried_machine_keeps_its_number_and_its_units_go_on(world):
    world.cloud.faults.append(PermanentFailure(QUOTA))
    world.deploy(PLAIN, to=("lxd",))
    world.settle()
    assert "not in an error state" in world.refusal(RetryProvisioning(("0", "0/lxd/0")))
    world.call(RetryProvisioning(all=True))
    world.settle()
    assert world.machine_ids() == ["0", "0/lxd/0"]
    assert world.hook_names("plain/0")[-1] == "start"


@pytest.mark.parametrize("fault", [Crash(), "crash-after", "lost-reply", "late", "crash-and-late"])
@pytest.mark.parametrize("times", [1, 3, 20])
@pytest.mark.slow
def test_an_interrupted_launch_ends_with_one_instance_at_most(world, fault, times):
    world.cloud.faults.extend([fault] * times)
    world.call(AddMachines())
    world.advance(100)
    assert world.cloud.most_at_once <= 1
    assert world.cloud.launches <= MAX_ATTEMPTS
    world.cloud.land_late_launches()
    world.advance(100)
    machine = world.machine("0")
    started = machine["juju-status"]["current"] == "started"
    assert started or times > MAX_ATTEMPTS
    assert list(world.cloud.running) == [machine["instance-id"]] * started

    world.call(RemoveMachines(("0",)))
    world.settle()
    assert world.cloud.running == {}


@pytest.mark.parametrize("removal", [RemoveMachines(("0",)), DestroyModel(force=True)])
@pytest.mark.parametrize("fault", ["lost-reply", "late"])
def test_a_launch_that_was_cut_short_is_released_after_its_machine_has_gone(world, removal, fault):
    world.cloud.faults.append(fault)
    world.call(AddMachines())
    world.settle()
    world.call(removal)
    world.advance(300)
    world.cloud.land_late_launches()
    world.advance(61)
    assert world.cloud.running == {}


def test_a_machine_that_is_removed_during_its_launch_is_released(world):
    launch = world.cloud.launch

    def remove_then_launch(spec):
        world.call(RemoveMachines(("0",), force=True))
        return launch(spec)

    world.cloud.launch = remove_then_launch
    world.call(AddMachines())
    world.settle()
    assert (world.cloud.launches, world.cloud.running, world.machine_ids()) == (1, {}, [])


def test_a_provider_that_never_answers_is_a_transient_failure(world, monkeypatch):
    answered = threading.Event()
    monkeypatch.setattr(provisioner, "LAUNCH_SECONDS", 0.01)
    world.cloud.launch = lambda _spec: answered.wait()
    world.call(AddMachines())
    world.settle()
    answered.set()
    assert "attempt 2 of 5: the provider did not answer" in state(world, "0")[1]


def test_a_release_is_never_given_up(world):
    world.call(AddMachines())
    world.settle()
    world.cloud.release_faults.extend([PermanentFailure("locked")] * 7)
    world.call(RemoveMachines(("0",), force=True))
    world.advance(60)
    assert state(world, "0") == ("error", "cannot release its instance, and will try again: locked")
    world.advance(900)
    assert (world.cloud.running, world.machine_ids()) == ({}, [])


def test_an_instance_that_vanishes_is_shown_as_such(world):
    world.call(AddMachines())
    world.settle()
    world.cloud.running.clear()
    world.advance(130)
    assert [finding.kind for finding in world.call(Audit()).findings] == ["missing"]
    assert state(world, "0") == ("error", "the instance i-1 has vanished from the cloud")


def test_the_poller_releases_a_duplicate_and_leaves_a_stranger_to_audit(world):
    world.call(AddMachines())
    world.settle()
    own = world.cloud.running["i-1"]
    world.cloud.running["twin"] = replace(own, id="twin", addresses=("192.0.2.9",))
    world.cloud.running["stranger"] = replace(own, id="stranger", token="other")
    found = [(each.kind, each.instance) for each in world.call(Audit()).findings]
    assert found == [("duplicate", "twin"), ("unknown", "stranger")]
    world.advance(61)
    assert set(world.cloud.running) == {"i-1", "stranger"}
    assert [each.fixed for each in world.call(Audit(fix=True)).findings] == [True]
    assert (set(world.cloud.running), world.call(Audit()).findings) == ({"i-1"}, [])


def test_a_machine_is_down_as_soon_as_its_cloud_says_that_it_is_off(world):
    world.deploy(PLAIN)
    world.settle()
    ((name, instance),) = world.cloud.running.items()
    world.cloud.running[name] = replace(instance, state="stopped", message="powered off")
    with world.engine.model(world.uuid) as model:
        binding = model.cloud_binding.name
    poll_instances(world.engine, world.uuid, binding)

    assert [cause.severity for cause in world.call(Why()).causes] == ["error"]
    assert world.progress().pending == ("machine 0: powered off",)
    assert world.unit("plain/0")["leader"]  # Its lease is not over.

    world.advance(130)  # The agent is heard, so the listing is stale.
    assert world.machine("0")["juju-status"]["current"] == "started"
