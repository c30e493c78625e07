"""Requests about exposure, trust, spaces and containers' profiles."""

from dataclasses import field
from typing import Any, TypedDict

from grigri.domain.frozen import frozen
from grigri.wire.requests import AgentRequest, ModelRequest, Outcome


@frozen
class Expose(ModelRequest[Outcome]):
    """Replaces the settings of the endpoints named. With no CIDR and no space, it is to all."""

    application: str
    endpoints: tuple[str, ...] = ()  # none: every endpoint
    cidrs: tuple[str, ...] = ()
    spaces: tuple[str, ...] = ()


@frozen
class ExposeEach(ModelRequest[Outcome]):
    """Endpoints that each have their own audience, all or none."""

    exposures: tuple[Expose, ...]


@frozen
class Unexpose(ModelRequest[Outcome]):
    application: str
    endpoints: tuple[str, ...] = ()


@frozen
class SetTrust(ModelRequest[Outcome]):
    application: str
    trust: bool = True


# Agents print these keys as they are, so they are Juju's. One whose value is empty is left out.
CloudAccess = TypedDict(
    "CloudAccess",
    {
        "type": str,
        "name": str,
        "region": str,
        "endpoint": str,
        "credential": dict[str, Any],  # "auth-type", and the provider's "attrs"
        "is-controller-cloud": bool,
    },
    total=False,
)


@frozen
class GetCloudCredential(AgentRequest[CloudAccess]):
    """The model's cloud with its credential, for a unit of a trusted application."""

    unit: str


@frozen
class SpaceDetails:
    id: int
    name: str
    subnets: tuple[str, ...]
    applications: tuple[str, ...]
    machine_count: int


@frozen
class ListSpaces(ModelRequest[list[SpaceDetails]]):
    name: str = ""  # only this one, which must exist


@frozen
class ListZones(ModelRequest[list[str]]):
    """The availability zones in which the model's cloud can launch a machine."""


@frozen
class AddSpace(ModelRequest[Outcome]):
    name: str
    subnets: tuple[str, ...] = ()


@frozen
class RemoveSpace(ModelRequest[Outcome]):
    name: str
    force: bool = False  # move what is bound to it to alpha


@frozen
class RenameSpace(ModelRequest[Outcome]):
    name: str
    new_name: str


@frozen
class MoveToSpace(ModelRequest[Outcome]):
    name: str
    subnets: tuple[str, ...]
    force: bool = False  # even if a machine loses its last address in a space that it needs


@frozen
class Bind(ModelRequest[Outcome]):
    application: str
    bindings: dict[str, str] = field(default_factory=dict)  # by endpoint; "" is the default
    force: bool = False  # even if a machine has no address in the space


@frozen
class ReportProfile(AgentRequest[None]):
    """Whether a hosted container has taken the LXD profiles of its charms."""

    machine: str
    failure: str = ""
