from hashlib import sha256

from grigri import VERSION
from grigri.operations.agents.leadership import LEASE_SECONDS
from grigri.wire.agent import AgentTarget, ReportRelease, StartTask
from grigri.wire.machines import AgentUpgrade, AgentUpgrades, ShowAgentUpgrades
from grigri.wire.ssh import AddSshKeys, RemoveSshKeys
from grigri.wire.tasks import CancelTasks, Exec
from grigri.wire.why import Why
from tests.support.world import PLAIN


def test_status_has_each_agents_release_and_why_it_is_behind(world):
    world.deploy(PLAIN)
    world.settle()
    agent, wanted = world.agent("0"), sha256(world.engine.agent_software).hexdigest()

    def shown():
        status = world.machine("0")["juju-status"]
        return status["current"], status["release"], status.get("message", "")

    assert agent.call(ReportRelease("0.1.5", "old", failure="no room")).digest == wanted
    assert shown() == ("started", "0.1.5", "cannot apply the agent's upgrade: no room")
    assert world.call(ShowAgentUpgrades()).outdated == (
        AgentUpgrade("0", "0.1.5", up=True, waiting=False, failure="no room"),
    )
    assert "takes no new work" in world.call(Why()).causes[0].advice

    agent.silent = True  # It does not watch while it is behind, and must not count as down.
    for _ in range(3):
        world.advance(LEASE_SECONDS / 2)
        agent.call(ReportRelease("0.1.5", "old", waiting=True))
    assert shown()[2] == "cannot apply the agent's upgrade yet: a hook or a task is running"

    agent.call(ReportRelease(VERSION, wanted))
    assert shown() == ("started", VERSION, "")
    assert world.call(ShowAgentUpgrades()) == AgentUpgrades(VERSION, 1, ())


def test_an_agent_that_is_behind_is_told_what_it_may_still_run(world):
    world.deploy(PLAIN)
    world.settle()
    agent, wanted = world.agent("0"), sha256(world.engine.agent_software).hexdigest()
    kept, cancelled = (world.call(Exec("sleep 1d", machines=("0",))).tasks[0].id for _ in range(2))
    assert agent.call(StartTask(kept)) and agent.call(StartTask(cancelled))
    world.call(CancelTasks((cancelled,)))
    assert agent.call(ReportRelease("0.1.5", "old")) == AgentTarget(wanted, ("plain/0",), (kept,))


def test_an_agent_that_is_behind_hears_that_a_key_is_removed(world):
    world.deploy(PLAIN)
    world.settle()
    key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f bob"
    world.call(AddSshKeys((key,)))
    assert world.agent("0").call(ReportRelease("0.1.5", "old")).authorized_keys == key
    world.call(RemoveSshKeys(("bob",)))
    assert world.agent("0").call(ReportRelease("0.1.5", "old")).authorized_keys == ""
