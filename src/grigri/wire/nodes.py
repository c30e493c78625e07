"""High availability: the nodes that serve a controller side by side, and their addresses."""

from dataclasses import field
from typing import Literal

from grigri.domain.frozen import frozen
from grigri.wire.requests import AgentRequest, ControllerRequest, ModelRequest

FIRST_NODE = "0"

HaStatus = Literal["ha-enabled", "ha-pending", "down, lost connection"]


@frozen
class NodeInfo:
    id: str
    status: HaStatus
    on_machine: bool  # if not, it is a process beside the first node
    addresses: tuple[str, ...]
    pid: int  # 0 unless it is up
    instance_id: str = ""  # its machine's


@frozen
class NodeList:
    nodes: tuple[NodeInfo, ...]
    added: tuple[str, ...] = ()
    model: str = ""  # in the reply to `EnableHa`, the UUID of the controller's own


@frozen
class ListNodes(ControllerRequest[NodeList]):
    any_release = True


@frozen
class EnableHa(ControllerRequest[NodeList]):
    """Record the nodes that are wanted. The client then starts those that are not up."""

    count: int = 0  # 0: three, or as many as there are
    to: tuple[str, ...] = ()
    constraints: str = ""
    on_machines: bool = False  # if not, new nodes are processes beside the first


@frozen
class NodeMachine:
    id: str
    state: str  # that of its status
    message: str
    token: str  # its launch's
    ssh_host: str  # [user@]host, if it was added by ssh:


@frozen
class ListNodeMachines(ModelRequest[list[NodeMachine]]):
    """Those of the model's machines that run the controller, or are to."""


@frozen
class JoinParams:
    """All that a further node's host must hold. The rest is in the database."""

    uuid: str  # the controller's
    database: str = field(repr=False)
    secret_key: str = field(repr=False)  # in hexadecimal
    node: str = ""
    known_as: str = ""  # the address by which the client reached the host
    own_token: str = ""  # the host's launch, if it is an instance of the cloud
    port: int = 0  # of the API, if not the usual one


@frozen
class GetControllerAddresses(AgentRequest[list[str]]):
    """Where the calling machine reaches each node."""


@frozen
class Endpoints:
    addresses: tuple[str, ...]  # as "host:port", those of the answering node first
    ca_cert: str


@frozen
class ShowEndpoints(ControllerRequest[Endpoints]):
    pass
