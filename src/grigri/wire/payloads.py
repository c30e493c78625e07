"""Requests about payloads: what a charm says that it runs, such as a container."""

from typing import Literal

from grigri.domain.frozen import frozen
from grigri.wire.requests import AgentRequest, Document, ModelRequest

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
class ListPayloads(ModelRequest[list[Document]]):
    """Those with a field or a tag that equals any pattern, in either case; without one, all."""

    patterns: tuple[str, ...] = ()
