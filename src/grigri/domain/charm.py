"""Charm metadata: what a charm declares about itself, once it has been read and checked."""

from dataclasses import field
from typing import Any, Literal

from grigri.domain.bases import Base
from grigri.domain.frozen import frozen

Role = Literal["provider", "requirer", "peer"]
Scope = Literal["global", "container"]
OptionType = Literal["string", "int", "float", "boolean", "secret"]
ConfigValue = str | int | float | bool


@frozen
class Endpoint:
    name: str
    role: Role
    interface: str
    scope: Scope = "global"
    limit: int | None = None
    optional: bool = False


# Every application provides this without declaring it, and runs no hooks for it.
JUJU_INFO = Endpoint("juju-info", "provider", "juju-info")


@frozen
class Option:
    type: OptionType
    default: ConfigValue | None = None
    description: str = ""


@frozen
class Action:
    description: str
    schema: dict[str, Any]  # JSON Schema of the parameters: an object with "properties"
    parallel: bool = False
    execution_group: str = ""


@frozen
class StorageNeed:
    type: Literal["filesystem", "block"]
    count_min: int = 1
    count_max: int | None = 1  # None: no upper bound
    minimum_size_mib: int = 0
    location: str | None = None
    read_only: bool = False
    shared: bool = False


@frozen
class ResourceNeed:
    type: Literal["file", "oci-image"]
    filename: str = ""
    description: str = ""


@frozen
class CharmMeta:
    name: str
    summary: str = ""
    description: str = ""
    subordinate: bool = False
    bases: tuple[Base, ...] = ()  # empty: any base
    architectures: tuple[str, ...] = ()  # empty: any architecture
    python: str | None = None  # the minor version that its packed dependencies need, like "3.12"
    endpoints: dict[str, Endpoint] = field(default_factory=dict)
    extra_bindings: tuple[str, ...] = ()
    options: dict[str, Option] = field(default_factory=dict)
    actions: dict[str, Action] = field(default_factory=dict)
    storage: dict[str, StorageNeed] = field(default_factory=dict)
    resources: dict[str, ResourceNeed] = field(default_factory=dict)
    lxd_profile: dict[str, Any] | None = None
    revision: int | None = None  # from its `revision` file
    version: str = ""  # from its `version` file

    @property
    def all_endpoints(self) -> dict[str, Endpoint]:
        return {JUJU_INFO.name: JUJU_INFO, **self.endpoints}


@frozen
class Origin:
    """Where in a store a charm came from."""

    name: str
    revision: int
    channel: str
    arch: str
