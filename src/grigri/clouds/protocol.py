"""What every provider offers. Calls block, run outside transactions and may overlap.

A provider marks each instance with its controller and launch token in the very call that
creates it, so that no crash can leave an instance that `find` and `instances` do not see.
It never touches an instance that is not its controller's.

This module is public: a plug-in imports from it every type that it builds or is given.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

from grigri.clouds.descriptor import CredentialForm, Descriptor, FoundCredential
from grigri.domain.bases import Base, Runtime
from grigri.domain.cloud import CloudRules, CloudSpec, ContainerKind, MachineWish
from grigri.domain.cloud_definitions import CloudDefinition, Credential, Region
from grigri.domain.constraints import Constraints
from grigri.domain.errors import GrigriError, Invalid, Unsupported
from grigri.domain.instance_types import InstanceType
from grigri.domain.lxd_profile import LxdProfile
from grigri.domain.ports import IngressRule
from grigri.domain.storage import StorageProvider

if TYPE_CHECKING:  # A client loads this module with a plug-in's descriptor.
    from grigri.clouds.boot.script import Boot

__all__ = [
    "Base",
    "Cloud",
    "CloudContext",
    "CloudDefinition",
    "CloudSpec",
    "Constraints",
    "Credential",
    "CredentialForm",
    "Descriptor",
    "DownloadsImages",
    "Enterable",
    "Firewalled",
    "FoundCredential",
    "HasInstanceTypes",
    "HasVolumes",
    "HostBound",
    "IngressRule",
    "Instance",
    "InstanceState",
    "InstanceType",
    "Invalid",
    "LaunchSpec",
    "LxdProfile",
    "MachineWish",
    "PassingFailure",
    "PermanentFailure",
    "Profiled",
    "Region",
    "Runtime",
    "Stoppable",
    "StorageProvider",
    "Supervised",
    "Tidied",
    "Unsupported",
    "VolumeSpec",
    "Volumes",
    "ZoneFull",
    "Zoned",
]


class PermanentFailure(GrigriError):
    """The provider refused, and would refuse again. The cause is in its own words."""


class ZoneFull(PermanentFailure):
    """The launch made no instance, for want of room in its zone. Another zone may have some."""


class PassingFailure(GrigriError):
    """A transient failure: the provider may succeed later. It may have acted all the same."""


@dataclass(frozen=True)
class CloudContext:
    """What a provider knows of the controller that it works for."""

    controller_uuid: str
    folder: Path  # for the provider's own files; it may not exist yet
    agent_socket: Path  # the controller's API, with TLS; only its other nodes' lie beside it


@dataclass(frozen=True)
class LaunchSpec:
    token: str  # a UUID
    model_uuid: str
    machine: str
    hostname: str
    base: Base
    constraints: Constraints
    boot_script: str = field(repr=False)  # POSIX sh, to run once as root; holds a credential
    user_data: str = field(default="", repr=False)  # the same, as cloud-init's cloud-config
    directive: str | None = None
    host: str | None = None  # for a container that the cloud itself makes: its host's instance
    profile: LxdProfile = field(default_factory=LxdProfile)  # for a cloud that is `Profiled`
    zone: str = ""  # for a cloud that is `Zoned`; a token is only ever launched in one zone
    ingress: tuple[IngressRule, ...] = ()  # for a cloud that is `Firewalled`
    settings: dict[str, str] = field(default_factory=dict)  # the model's, of those for providers
    container: ContainerKind | None = None  # "kvm" if it is to host such guests
    self_contained: bool = False  # the script runs nobody else's commands, so needs no service
    boot: "Boot | None" = field(default=None, repr=False)  # the source of the script and user data


InstanceState = Literal[
    "incomplete",  # its launch was cut short; `launch` with the same token finishes it
    "starting",
    "running",
    "stopping",  # on its way to being powered off
    "stopped",  # powered off
    "paused",  # on, but not running its system: frozen, suspended or in rescue mode
    "releasing",  # the cloud has begun to take it back, and may yet fail to
    "failed",
]


@dataclass(frozen=True)
class Instance:
    id: str
    token: str
    state: InstanceState
    message: str = ""  # the provider's own words for the state
    addresses: tuple[str, ...] = ()  # the one that users should reach comes first
    hardware: dict[str, str] = field(default_factory=dict)  # arch, cores, mem, …
    id_is_lost: bool = False  # `id` is a substitute, and only the token tells whose it is


class Cloud(CloudRules, Protocol):
    @property
    def idempotent(self) -> bool:
        """Whether two launches with one token can never make two instances."""

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        """Where this cloud's machines reach the controller: "host:port" or "unix:PATH"."""

    def launch(self, spec: LaunchSpec) -> Instance:
        """Start an instance, or finish the incomplete one that has this token."""

    def find(self, token: str) -> list[Instance]:
        """The instances that were launched with a token and not yet released."""

    def instances(self) -> list[Instance]:
        """All of this controller's instances."""

    def release(self, instance_id: str, token: str | None = None) -> None:
        """Destroy an instance and all that it holds. One that is gone already is no error.

        It may return before the cloud has finished: the release counts once `find` agrees.
        Where ids are used again, one that has passed to another launch than `token` is spared.
        """

    def open(self) -> None:
        """Refuse if the cloud cannot work at all; revive what a restart of this host stopped."""

    def clear(self) -> None:
        """Release every instance, and remove all else that was made for this controller."""


@runtime_checkable
class Zoned(Protocol):
    """A cloud with availability zones, over which the controller spreads an application."""

    def zones(self, wish: MachineWish) -> Sequence[str]:
        """Those that its directive, constraints and type allow. With none, the cloud picks."""


@runtime_checkable
class HasInstanceTypes(Protocol):
    """A cloud whose instances come in named sizes."""

    def instance_types(self) -> Collection[InstanceType]:
        """Those of its region."""


@runtime_checkable
class Firewalled(Protocol):
    """A cloud whose instances are closed but to their own model and to their ingress rules."""

    def set_ingress(self, token: str, rules: Collection[IngressRule]) -> None:
        """Put them in place of those that the instance was launched with or last given."""


@runtime_checkable
class Tidied(Protocol):
    """A cloud where a launch makes things that can outlast its instance, such as a firewall."""

    def tidy(self, retired_tokens: Collection[str]) -> None:
        """Remove what these launches left. What is still in use is left for the next call."""


@runtime_checkable
class Stoppable(Protocol):
    """A cloud whose instances can be powered off and on, and keep their id and their disks.

    Either call may return before the cloud has finished, and is repeated until it is listed so.
    An instance that is already on its way is no error. One that is gone, or that has
    another token, is left alone.
    """

    @property
    def can_stop(self) -> bool:
        """False for a provider that has these methods, and whose service does not."""

    @property
    def signals_shutdown(self) -> bool:
        """Whether it can have a system shut down cleanly. If not, the machine's agent does that."""

    def stop_instance(self, instance_id: str, token: str, *, force: bool = False) -> None:
        """Signal a shutdown, or refuse one that could not be undone. Only `force` cuts power."""

    def start_instance(self, instance_id: str, token: str) -> None:
        """Power it on, whatever stopped it. Its addresses may change."""


@runtime_checkable
class Supervised(Protocol):
    """A cloud whose instances need processes on this host, which something may end."""

    def revive(self) -> None:
        """Start those that have ended, with no harm to what runs. Each poll begins with this."""


@runtime_checkable
class Profiled(Protocol):
    """A cloud whose instances take the LXD profiles of charms. No id passes to another machine."""

    def set_profile(self, instance_id: str, profile: LxdProfile) -> None:
        """Put it in place of the one that the instance was launched with or last given."""


@runtime_checkable
class DownloadsImages(Protocol):
    """A cloud that fetches a base's official image before it first launches that base."""

    def download_image(self, base: Base, server: str, waiter: str) -> str | None:
        """Start or join the download and say how far it is, at once. None: nothing is missing.

        Each `waiter` hears of a failure once, and its next call starts afresh.
        """


@runtime_checkable
class HostBound(Protocol):
    """A cloud that this host may reach in a way that the cloud's own machines cannot."""

    def admit_machines(self) -> CloudSpec:
        """The cloud as a controller on one of its machines can use it."""

    def expel_machines(self) -> None:
        """Withdraw the credential that `admit_machines` made, if it made one."""


@runtime_checkable
class Enterable(Protocol):
    """A cloud whose machines the controller's host enters without SSH. No id passes to another."""

    def enter_command(self, instance_id: str) -> list[str]:
        """The start of a command line that runs the words after it in the machine, as root."""


@dataclass(frozen=True)
class VolumeSpec:
    name: str
    size_mib: int
    path: str  # where to mount it, for a cloud that mounts its volumes itself
    attributes: dict[str, str] = field(default_factory=dict)  # its pool's
    token: str = ""  # of the launch whose instance is to have it


class Volumes(Protocol):
    """A volume is known by its name, which is stored before any call and never given twice.

    Every call is safe to repeat, and leaves alone what is not this controller's.
    """

    def attach(self, spec: VolumeSpec, instance_id: str) -> str:
        """Make it beside the instance if it is new. Returns its device, or "" if it is mounted.

        Where an id can pass to another machine, an instance of another launch is refused.
        """

    def names(self) -> list[str]:
        """Of all this controller's."""

    def detach(self, name: str, instance_id: str) -> None:
        """Either may be gone."""

    def destroy(self, name: str) -> None:
        """It may be gone, or never have been made."""

    def disown(self, name: str) -> None:
        """Leave it in the cloud, where not even `Cloud.clear` will touch it."""


@runtime_checkable
class HasVolumes(Protocol):
    """A cloud whose volumes outlive its instances. Its descriptor names their `storage`."""

    def volumes(self) -> Volumes: ...
