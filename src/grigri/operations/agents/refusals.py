"""Agents that a node has no open files left for. Their machines' status gives that cause."""

from grigri.operations.scope import AgentScope
from grigri.operations.status_history import set_machine_status

TOO_MANY_AGENTS = "the controller cannot serve more agents"


def record_refusal(model: AgentScope, message: str) -> bool:
    """Whether that is news. A machine that is up stays so, as another node may serve it."""
    machine = model.caller
    if machine.status.state not in ("pending", "down") or machine.status.message == message:
        return False
    set_machine_status(model, machine, machine.status.state, message)
    return True
