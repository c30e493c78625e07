"""Container operations: what an agent asks and reports about the containers that it hosts."""

from dataclasses import field
from typing import Literal

from grigri.domain.frozen import frozen
from grigri.wire.requests import AgentRequest


@frozen
class GetContainerBoot(AgentRequest[str]):
    """The cloud-init user data for a container that its host has been asked to launch."""

    machine: str
    relays: tuple[str, ...] = ()  # where it is to find the controller, if not where its host does


@frozen
class ReportContainer(AgentRequest[None]):
    """How an operation stands. A report on an earlier token or attempt does nothing."""

    machine: str
    token: str
    attempt: int
    outcome: Literal["working", "launched", "released", "passing-failure", "permanent-failure"]
    message: str = ""  # what it is doing, or the cause in LXD's or QEMU's own words
    instance_id: str = ""


Power = Literal["on", "off", "frozen"]


@frozen
class ReportPower(AgentRequest[None]):
    containers: dict[str, Power]  # by launch token
    refusals: dict[str, str] = field(default_factory=dict)  # why some could not be switched


@frozen
class FindDiscarded(AgentRequest[tuple[str, ...]]):
    """Of the tokens of containers that a host has and is not shown, those that it may delete."""

    tokens: tuple[str, ...]
