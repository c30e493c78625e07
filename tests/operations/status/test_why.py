from dataclasses import replace

import pytest

from grigri.clouds.protocol import PermanentFailure
from grigri.domain.charm import CharmMeta, Endpoint
from grigri.domain.status import AGENT_FAULT, CharmStatus, HookFailure
from grigri.store.records.applications import Unit
from grigri.wire.agent import ReportUnits, UnitProgress
from grigri.wire.applications import Resolve
from grigri.wire.machines import RetryProvisioning
from grigri.wire.why import Why
from tests.support.world import PLAIN, SIDECAR, WEB, endpoints


def test_a_healthy_model_has_no_cause_and_an_unknown_name_is_refused(world):
    world.deploy(PLAIN)
    world.settle()
    for name in ("", "plain", "plain/0", "plain/leader", "0"):
        assert world.call(Why(name)).causes == ()
    for name in ("other", "plain/7", "7"):
        assert "not found" in world.refusal(Why(name))


def test_a_refused_launch_is_the_one_root_of_its_unit_until_it_is_retried(world):
    world.cloud.faults.append(PermanentFailure("over quota"))
    world.deploy(PLAIN)
    world.settle()
    (cause,) = world.call(Why()).causes
    assert "over quota" in cause.summary and cause.holds_up == ("plain/0",)
    assert cause.cures == ("grigri retry-provisioning 0",)
    (cause,) = world.call(Why("plain/0")).causes
    assert [link.entity for link in cause.chain] == ["plain/0", "0"]
    world.call(RetryProvisioning(("0",)))
    world.settle()
    assert world.call(Why()).causes == ()


def test_units_that_fail_alike_are_one_cause_with_one_cure(world):
    world.failing_hooks = {("plain/0", "install"), ("plain/1", "install")}
    world.deploy(PLAIN, num_units=2)
    world.settle()
    (cause,) = world.call(Why()).causes
    assert cause.cures == ("grigri resolved plain/0 plain/1",)
    world.failing_hooks.clear()
    world.call(Resolve(("plain/0", "plain/1")))
    world.settle()
    assert world.call(Why()).causes == ()


def test_a_fault_of_the_agent_is_not_blamed_on_the_charm(world):
    world.deploy(PLAIN)
    world.settle()
    failure = HookFailure(AGENT_FAULT, "cannot mount data/0")
    agent = world.agent("0")
    progress = UnitProgress("error", agent.view.revision, failure=failure)
    agent.call(ReportUnits({"plain/0": progress}))
    (cause,) = world.call(Why()).causes
    assert cause.summary == "the agent of plain failed: cannot mount data/0"
    assert "refresh" not in cause.advice


def test_a_failure_still_shows_while_its_hook_is_retried(world):
    world.failing_hooks = {("plain/0", "install")}
    world.deploy(PLAIN)
    world.settle()
    agent = world.agent("0")

    def cause_during(hook):
        progress = UnitProgress("executing", agent.view.revision, f"running {hook} hook")
        agent.call(ReportUnits({"plain/0": progress}))
        (cause,) = world.call(Why()).causes
        return cause

    cause = cause_during("install")
    assert cause.severity == "error" and 'hook failed: "install"' in cause.summary
    assert "'grigri debug-log -i plain/0'" in cause.advice
    assert cause_during("start").severity == "waiting"


@pytest.mark.parametrize(
    ("message", "suspects"),
    [
        ("Missing relation: [Data]", ["data"]),
        ("needs a tls-certificates provider", ["certificates"]),
        ("set a database's name", ["certificates", "data"]),
    ],
)
def test_a_blocked_charm_is_taken_at_its_word(world, message, suspects):
    needs = endpoints(
        Endpoint("data", "requirer", "sql"),
        Endpoint("certificates", "requirer", "tls-certificates"),
    )
    world.deploy(CharmMeta("app", endpoints=needs, options=PLAIN.options))
    world.settle()
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Unit, {"workload": CharmStatus("blocked", message, world.now)})
    (cause,) = world.call(Why()).causes
    assert sorted(line.split()[0].removeprefix("app:") for line in cause.evidence) == suspects
    assert cause.advice.startswith("Follow the charm's") and "grigri config app" in cause.advice


def test_a_subordinate_with_no_principal_is_offered_one(world):
    world.deploy(PLAIN)
    world.deploy(replace(SIDECAR, endpoints=SIDECAR.endpoints | WEB.endpoints))
    world.settle()
    (cause,) = world.call(Why()).causes
    assert len(cause.evidence) == 1 and "charm's message" not in cause.advice
    assert cause.cures[0].startswith("grigri integrate sidecar:")
    assert cause.cures[0].endswith(" plain:juju-info")


def test_an_answer_that_is_cut_says_so(world, monkeypatch):
    monkeypatch.setattr("grigri.operations.status.why.explaining.MAX_CAUSES", 1)
    world.cloud.faults.extend([PermanentFailure("over quota")] * 2)
    world.deploy(PLAIN, num_units=2)
    world.settle()
    answer = world.call(Why())
    assert (len(answer.causes), answer.cut) == (1, True)
    assert not world.call(Why("plain/1")).cut
