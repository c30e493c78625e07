"""Which release each agent runs. Agents upgrade themselves; this only hears and tells of it."""

from grigri import VERSION
from grigri.domain.names import natural_order
from grigri.domain.status import clipped
from grigri.operations.agents.leadership import heartbeat
from grigri.operations.machines.ssh_keys import machine_config
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.status_history import record_warning
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.store.records.tasks import Task
from grigri.store.tables import columns
from grigri.wire.agent import AgentTarget, ReportRelease
from grigri.wire.machines import AgentUpgrade, AgentUpgrades, ShowAgentUpgrades

# Among a machine's troubles, each of which reads "cannot apply …".
UPGRADE_FAILED, UPGRADE_WAITING = "the agent's upgrade", "the agent's upgrade yet"


@route(access="agent", writes=True)
def report_release(model: AgentScope, request: ReportRelease) -> AgentTarget:
    machine, wanted = model.caller, model.context.agent_digest
    release, digest = clipped(request.release), clipped(request.digest)
    if (machine.agent_release, machine.agent_digest) != (release, digest):
        model.caller = model.update(machine, agent_release=release, agent_digest=digest)
    if is_outdated := digest != wanted:
        heartbeat(model)
    waiting = "a hook or a task is running" * request.waiting
    for what, cause in ((UPGRADE_FAILED, request.failure), (UPGRADE_WAITING, waiting)):
        if (is_outdated and cause) or what in machine.troubles:
            record_warning(model, machine.id, what, cause * is_outdated)
    if not is_outdated:
        return AgentTarget(wanted)
    units = model.pluck(Unit, lambda u: u.name, machine=machine.id)
    tasks = model.pluck(Task, lambda t: t.id, machine=machine.id, status=("pending", "running"))
    keys = machine_config(model)["authorized-keys"]
    return AgentTarget(wanted, tuple(units), tuple(tasks), keys)


def wake_outdated_agents(model: ModelScope) -> None:
    """When the controller starts, as a poll is otherwise held until there is news."""
    for machine in _outdated(model):
        model.wake_machine(machine.id)


@route(access="read", writes=False)
def show_agent_upgrades(model: ModelScope, _request: ShowAgentUpgrades) -> AgentUpgrades:
    outdated = sorted(_outdated(model), key=lambda machine: natural_order(machine.id))
    agents = model.count(Machine, columns(Machine).hostname != "")
    return AgentUpgrades(VERSION, agents, tuple(map(_upgrade_of, outdated)))


def _outdated(model: ModelScope) -> list[Machine]:
    machine = columns(Machine)
    has_other_agent = machine.agent_digest != model.context.agent_digest
    return model.find(Machine, machine.hostname != "", has_other_agent)


def _upgrade_of(machine: Machine) -> AgentUpgrade:
    failure, waiting = machine.troubles.get(UPGRADE_FAILED, ""), UPGRADE_WAITING in machine.troubles
    return AgentUpgrade(machine.id, machine.agent_release, machine.up, waiting, failure)
