from dataclasses import replace

import pytest

from grigri.agent.unit.hook import Hook
from grigri.clouds.protocol import PermanentFailure
from grigri.domain.charm import CharmMeta, Endpoint, Option
from grigri.domain.status import AGENT_FAULT, WAITING_FOR_LOCK, CharmStatus, HookFailure
from grigri.domain.suggested_commands import in_model
from grigri.store.records.applications import Unit
from grigri.store.records.nodes import Node, Presence
from grigri.store.records.tasks import Operation, Task
from grigri.wire.agent import ReportUnits, UnitProgress
from grigri.wire.applications import (
    Integrate,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
    Resolve,
)
from grigri.wire.machines import RetryProvisioning
from grigri.wire.status import AwaitSettled
from grigri.wire.why import Why
from tests.support.world import DB, PLAIN, SIDECAR, WEB, endpoints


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


@pytest.mark.parametrize(
    ("message", "advice", "endpoints_listed"),
    [
        ("invalid config: see the log", "a setting ('grigri config app')", 0),
        ("Log level must be debug or info", "'grigri config app log-level=VALUE'", 0),
        ("the option e3 is wrong", "a setting ('grigri config app')", 0),
        ("bad password", "a setting ('grigri config app')", 0),
        ("write failed: No space left on device", "disk of its machine is full", 0),
        ("missing relations", "an endpoint above", 10),
    ],
)
def test_a_charm_with_many_endpoints_gets_only_the_advice_that_fits(
    world, message, advice, endpoints_listed
):
    needs = endpoints(*(Endpoint(f"e{n}", "requirer", f"i{n}") for n in range(10)))
    world.deploy(CharmMeta("app", endpoints=needs, options={"log-level": Option("string")}))
    world.settle()
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Unit, {"workload": CharmStatus("blocked", message, world.now)})
    (cause,) = world.call(Why()).causes
    assert advice in cause.advice and len(cause.evidence) == endpoints_listed


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (HookFailure("install", "exit status 1", "OSError: No space left on device"), "is full"),
        (HookFailure("start", "exit status 1", "database or disk is full\nbye"), "is full"),
        (HookFailure(AGENT_FAULT, "[Errno 28] No space left on device"), "is full"),
        (HookFailure("install", "exit status 1", "MemoryError"), "out of memory"),
        (HookFailure("install", "exit status 100", "Temporary failure resolving 'a'"), "its DNS"),
    ],
)
def test_a_fault_of_the_machine_is_not_blamed_on_the_charm(world, failure, advice):
    world.deploy(PLAIN)
    world.settle()
    agent = world.agent("0")
    progress = UnitProgress("error", agent.view.revision, failure=failure)
    agent.call(ReportUnits({"plain/0": progress}))
    (cause,) = world.call(Why()).causes
    assert advice in cause.advice and "refresh" not in cause.advice
    assert cause.cures == ("grigri resolved plain/0",)


def queue_behind(world, doing):
    """plain/0 waits for the lock of its machine, on which hang/0 has been busy for 90 s."""
    world.deploy(replace(PLAIN, name="hang"))
    world.deploy(PLAIN, to=("0",))
    world.settle()
    agent = world.agent("0")
    said = {"hang/0": doing, "plain/0": WAITING_FOR_LOCK}
    seen = agent.view.revision
    agent.call(ReportUnits({k: UnitProgress("executing", seen, v) for k, v in said.items()}))
    world.now += 90
    return agent


@pytest.mark.parametrize(
    "request_", [None, RemoveUnits(("plain/0",)), RemoveApplications(("plain",))]
)
def test_a_unit_that_waits_for_the_machine_lock_names_the_hook_that_holds_it(world, request_):
    queue_behind(world, "running install hook")
    if request_:
        world.call(request_)
    for name in ("plain/0", "plain", ""):
        (cause,) = world.call(Why(name)).causes
        summary = "hang/0 has held the lock of machine 0 for 1m30s: running install hook"
        assert cause.summary == summary and "plain/0" in cause.holds_up
        assert "--force" not in cause.advice


def test_a_hooks_last_sentence_runs_on_into_its_cure(world):
    world.deploy(PLAIN)
    world.settle()
    agent, failure = world.agent("0"), HookFailure("install", "exit status 1", "It returned 1.\n")
    agent.call(ReportUnits({"plain/0": UnitProgress("error", agent.view.revision, "", failure)}))
    assert "exit status 1: It returned 1; " in world.progress().failures[0]


def test_a_fault_of_the_machine_that_a_hook_got_over_is_not_blamed(world):
    world.deploy(PLAIN)
    world.settle()
    output = "W: Network is unreachable\n" + "fetched\n" * 30 + "KeyError: 'port'"
    agent, failure = world.agent("0"), HookFailure("install", "exit status 1", output)
    agent.call(ReportUnits({"plain/0": UnitProgress("error", agent.view.revision, "", failure)}))
    assert "refresh the charm" in world.call(Why()).causes[0].advice


@pytest.mark.parametrize("shares_machine", [True, False])
def test_a_slow_hook_holds_up_a_relations_removal_and_a_waiting_status_does_not(
    world, shares_machine
):
    world.deploy(DB)
    world.deploy(WEB, to=("0",) if shares_machine else ())
    world.call(Integrate("db", "web"))
    world.settle()
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Unit, {"workload": CharmStatus("waiting", "for a key", world.now)})
    world.call(RemoveRelation(("db", "web")))
    agent, said = world.agent("0"), {"db/0": "running sql-relation-departed hook for web/0"}
    said |= {"web/0": WAITING_FOR_LOCK} if shares_machine else {}
    seen = agent.view.revision
    agent.call(ReportUnits({k: UnitProgress("executing", seen, v) for k, v in said.items()}))
    world.now += 90
    causes = world.call(Why()).causes
    (cause,) = [each for each in causes if "web:data db:sql" in each.holds_up]
    assert (cause.chain[-1].entity, cause.chain[-1].message) == ("db/0", said["db/0"])
    assert {"db is waiting: for a key", "web is waiting: for a key"} < {c.summary for c in causes}
    _, slow = world.call(Why("db/0")).causes
    assert "sql-relation-departed hook" in slow.summary
    assert "1m30s" in slow.summary + slow.chain[-1].message


@pytest.mark.parametrize(
    "hook", [Hook("secret-changed", secret="secret:a"), Hook("update-status"), Hook("stop")]
)
def test_the_holder_of_the_lock_is_known_by_the_agents_own_words(world, hook):
    queue_behind(world, hook.running_message)
    (cause,) = world.call(Why("plain/0")).causes
    assert cause.summary.startswith("hang/0 has held")


def test_a_task_that_holds_the_machine_lock_is_named(world):
    queue_behind(world, "running action backup")
    with world.engine.model(world.uuid, writes=True) as model:
        model.insert(Operation(1, "backup", world.now))
        task = Task(2, 1, "hang/0", "0", "backup", {}, False, "", world.now)
        model.insert(replace(task, status="running", started=world.now - 5))
    (cause,) = world.call(Why("plain/0")).causes
    assert cause.summary.startswith("task 2 has held the lock of machine 0 for 5s")
    assert "'grigri cancel-task 2'" in cause.advice


def test_a_controller_node_that_is_down_is_named_with_its_cure(world):
    with world.engine.controller(writes=True) as scope:
        scope.insert_all([Node(str(n), world.now, fence=n + 1) for n in range(3)])
        scope.insert_all([Presence(1, "0"), Presence(3, "2")])
    for name in ("", "1"):
        (cause,) = world.call(Why(name), model="controller").causes
        assert (cause.summary, cause.cures) == ("controller node 1 is down", ("grigri enable-ha",))
    assert world.call(Why("2"), model="controller").causes == world.call(Why()).causes == ()
    assert world.call(AwaitSettled(), model="controller").pending == (cause.summary,)
    cures = [in_model(cause.cures[0], model) for model in ("controller", "far:controller")]
    assert cures == ["grigri enable-ha", "grigri enable-ha -c far"]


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
