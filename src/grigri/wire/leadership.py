"""Requests that move an application's leadership."""

from grigri.domain.frozen import frozen
from grigri.wire.hooks import Committed
from grigri.wire.requests import AgentRequest, ModelRequest, Outcome
from grigri.wire.status import Progress


@frozen
class SetLeader(ModelRequest[Outcome]):
    """Begins a handover. `AwaitLeader` and `AwaitSettled` both wait for its end."""

    unit: str


@frozen
class AwaitLeader(ModelRequest[Progress]):
    unit: str
    wait: float = 0


@frozen
class ResignLeadership(AgentRequest[Committed]):
    """Nothing of the unit's is running, and it no longer counts on its lease."""

    unit: str
    handover: int  # as in the view, which tells one handover from another
    history: int
