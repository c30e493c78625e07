"""Requests that inject faults into units, and list and clear them."""

from grigri.domain.faults import DEFAULT_SECONDS, Fault
from grigri.domain.frozen import frozen
from grigri.wire.requests import AgentRequest, ModelRequest, Outcome


@frozen
class InjectFault(ModelRequest[Outcome]):
    targets: tuple[str, ...]  # units, and applications with the units that they have or gain
    fault: Fault
    seconds: float = DEFAULT_SECONDS  # until it clears itself


@frozen
class ClearFaults(ModelRequest[Outcome]):
    targets: tuple[str, ...] = ()  # none: the whole model's. An application covers its units.


@frozen
class FaultInfo:
    id: int
    target: str
    fault: Fault
    expires: float
    triggered: dict[str, str]  # by unit: the last hook that it repeated or killed


@frozen
class ListFaults(ModelRequest[list[FaultInfo]]):
    pass


@frozen
class TriggerFault(AgentRequest[bool]):
    """Whether the fault applies to the hook that is about to run. If so, it is used up."""

    unit: str
    id: int
    hook: str
    context: str  # tells this run from any other, so that a repeated request has the same reply
    history: int
