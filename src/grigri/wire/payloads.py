"""Requests about payloads: what a charm says that it runs, such as a container."""

from typing import Literal

from grigri.domain.frozen import frozen
from grigri.wire.requests import AgentRequest, ModelRequest

PayloadState = Literal["running", "starting", "stopped", "stopping"]


@frozen
class RegisterPayload(AgentRequest[None]):
    """It replaces the unit's payload of that class."""

    unit: str
    name: str  # of its class
    type: str
    id: str
    tags: tuple[str, ...] = ()


@frozen
class SetPayloadStatus(AgentRequest[None]):
    unit: str
    name: str
    status: PayloadState


@frozen
class UnregisterPayload(AgentRequest[None]):
    unit: str
    name: str


@frozen
class PayloadInfo:
    unit: str
    machine: str
    id: str
    type: str
    payload_class: str
    status: str
    tags: tuple[str, ...]


@frozen
class ListPayloads(ModelRequest[list[PayloadInfo]]):
    """Those with a field or a tag that equals any pattern, in either case; without one, all."""

    patterns: tuple[str, ...] = ()
