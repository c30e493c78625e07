"""What other operations must know of a machine that a user has stopped."""

from typing import Any

from grigri.domain.errors import Conflict
from grigri.operations.scope import ModelScope
from grigri.store.filters import Condition
from grigri.store.records.machines import Machine
from grigri.store.tables import columns

# In a machine's status, after "stopping: " or "starting: ".
REFUSED = "refused, and will be asked again"


def is_off(model: ModelScope, machine: Any) -> Condition:
    """A condition for another query: that the machine in this column is stopped."""
    stored = columns(Machine)
    return model.exists_for(Machine, stored.id == machine, stored.power == "off")


def stopped_reason(machine: Machine) -> str:
    return f"machine {machine.id} is {'stopped' if machine.power == 'off' else 'stopping'}"


def start_command(machine: Machine) -> str:
    """A container needs its host. Naming one that is on already does no harm."""
    if machine.parent and machine.stopped_by == machine.parent:
        return f"grigri start-machine {machine.parent}"
    return f"grigri start-machine {machine.id}"


def require_running(machine: Machine) -> None:
    if machine.is_halted:
        raise Conflict(stopped_reason(machine), cure=f"run '{start_command(machine)}' first")


def is_refused(machine: Machine) -> bool:
    """Whether its cloud, or its host, would not stop or start it."""
    return machine.power not in ("on", "off") and REFUSED in machine.status.message
