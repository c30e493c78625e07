"""Cloud specs: where a model's machines run, and what a planner may ask of that cloud."""

from dataclasses import field
from typing import Any, Literal, Protocol

from grigri.domain.bases import Base, Runtime
from grigri.domain.constraints import Constraints
from grigri.domain.frozen import frozen

ContainerKind = Literal["lxd", "kvm"]
# What a host's agent has been asked to do about one of its containers.
ContainerOperation = Literal["", "launch", "release"]
PowerSwitch = Literal["", "start", "stop", "kill"]


@frozen
class CloudSpec:
    """One region of one cloud, with the credential that opens it."""

    name: str
    type: str
    region: str = ""
    endpoint: str = ""
    config: dict[str, Any] = field(default_factory=dict)
    credential_name: str = ""
    credential: dict[str, str] = field(default_factory=dict, repr=False)  # with its "auth-type"
    project: str = ""  # a model's project, where that is not the one in `config`


@frozen
class MachineWish:
    """A machine that a request would add."""

    base: Base
    constraints: Constraints
    directive: str | None = None  # the provider's own placement, such as "zone=a"
    container: ContainerKind | None = None  # the kind of container that it is to host
    userdata_keys: tuple[str, ...] = ()  # the keys of the model's cloudinit-userdata
    settings: dict[str, str] = field(default_factory=dict)  # the model's, of those for providers


class CloudRules(Protocol):
    """The questions that a provider answers before anything is stored."""

    @property
    def hosts_containers(self) -> bool:
        """Whether it launches containers itself. If not, each host's agent does."""

    def check(self, wish: MachineWish) -> list[str]:
        """Refuse what cannot work on this cloud. Returns warnings about what it will ignore."""

    def runtime(self, base: Base | None) -> Runtime:
        """What a machine runs when `base` is asked for. None asks for the cloud's default."""
