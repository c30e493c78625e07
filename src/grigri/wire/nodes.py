"""The nodes of a controller: the processes that serve it side by side."""

from dataclasses import dataclass
from typing import Literal

from grigri.wire.requests import AgentRequest, ControllerRequest

HaStatus = Literal["ha-enabled", "ha-pending", "down, lost connection"]


@dataclass(frozen=True)
class NodeInfo:
    id: str
    status: HaStatus
    on_machine: bool  # if not, it is a process beside the first node
    addresses: tuple[str, ...]
    pid: int  # 0 unless it is up
    instance_id: str = ""  # its machine's


@dataclass(frozen=True)
class Roster:
    nodes: tuple[NodeInfo, ...]
    added: tuple[str, ...] = ()


@dataclass(frozen=True)
class ListNodes(ControllerRequest[Roster]):
    pass


@dataclass(frozen=True)
class EnableHa(ControllerRequest[Roster]):
    """Record the nodes that are wanted. The client then starts those that are not up."""

    count: int = 0  # 0: three, or as many as there are
    to: tuple[str, ...] = ()
    constraints: str = ""


@dataclass(frozen=True)
class GetControllerAddresses(AgentRequest[list[str]]):
    """Where the calling machine reaches each node."""
