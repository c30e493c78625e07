"""Requests about the controller and its models, and the settings of each."""

from dataclasses import field
from typing import Any, Literal

from grigri.domain.cloud_definitions import Credential
from grigri.domain.frozen import frozen
from grigri.domain.status import Life, Status
from grigri.wire.requests import ControllerRequest, ModelRequest, Outcome
from grigri.wire.users import Grantee


@frozen
class ControllerInfo:
    name: str
    uuid: str
    cloud: str
    region: str
    agent_version: str
    pid: int


@frozen
class ShowController(ControllerRequest[ControllerInfo]):
    any_release = True


@frozen
class DestroyController(ControllerRequest[Outcome]):
    """Start to destroy every model. The controller is empty once `FindModels` is."""

    any_release = True

    destroy_all_models: bool = False
    force: bool = False
    destroy_storage: bool = False
    release_storage: bool = False
    no_wait: bool = False  # with force: run no hooks


@frozen
class ModelInfo:
    name: str
    owner: str
    uuid: str
    controller_name: str
    controller_uuid: str
    is_controller: bool
    cloud: str
    region: str
    cloud_type: str
    credential: str  # its name; empty if it has none
    life: Life
    status: Status
    users: dict[str, Grantee]  # all of them to its admins; anyone else sees themselves
    cores: dict[str, int]  # by machine, for every machine; 0 where they are not known
    unit_count: int
    agent_version: str
    secret_count: int = 0
    credential_owner: str = ""

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def machine_count(self) -> int:
        return len(self.cores)


@frozen
class FindModels(ControllerRequest[list[ModelInfo]]):
    """The models that the caller has access to."""


@frozen
class ModelAdded:
    model: ModelInfo
    warnings: tuple[str, ...]  # about its config


@frozen
class AddModel(ControllerRequest[ModelAdded]):
    name: str
    cloud: str = ""  # "cloud", "region" or "cloud/region"
    config: dict[str, Any] = field(default_factory=dict)
    credential: str = ""  # the name of one that the controller has
    offered: Credential | None = None  # from the client; stored if the controller lacks it
    owner: str = ""  # of the model and its credential, if that is not the caller


@frozen
class SetModelCredential(ModelRequest[Outcome]):
    """Open the model's cloud with another of the caller's credentials."""

    cloud: str
    credential: str
    offered: Credential | None = None  # from the client; stored if the controller lacks it


@frozen
class ShowModel(ModelRequest[ModelInfo]):
    pass


@frozen
class DestroyModel(ModelRequest[Outcome]):
    """Start to destroy the model. `AwaitSettled` follows it, and is NotFound at the end."""

    force: bool = False
    destroy_storage: bool = False
    release_storage: bool = False
    no_wait: bool = False  # with force: run no hooks
    timeout: float | None = None  # with force: wait for hooks no longer than this


@frozen
class Setting:
    value: Any
    source: Literal["default", "controller", "region", "model"]


@frozen
class GetModelConfig(ModelRequest[dict[str, Setting]]):
    pass


@frozen
class SetModelConfig(ModelRequest[Outcome]):
    values: dict[str, Any] = field(default_factory=dict)  # typed, or text to be read as the type
    reset: tuple[str, ...] = ()


@frozen
class Defaults:
    """What a setting of a new model starts as."""

    built_in: Any  # None for an unknown key
    controller: Any  # None unless it is set
    regions: dict[str, Any]


@frozen
class GetModelDefaults(ControllerRequest[dict[str, Defaults]]):
    cloud: str = ""
    region: str = ""


@frozen
class SetModelDefaults(ControllerRequest[Outcome]):
    """What models that are added from now on start with."""

    values: dict[str, Any] = field(default_factory=dict)
    reset: tuple[str, ...] = ()
    region: str = ""  # only in this region
    cloud: str = ""  # only on this cloud


@frozen
class GetControllerConfig(ControllerRequest[dict[str, Any]]):
    """Every setting that takes effect, and the read-only ones."""


@frozen
class SetControllerConfig(ControllerRequest[Outcome]):
    values: dict[str, Any]
    reset: tuple[str, ...] = ()


@frozen
class Sequences:
    """The numbers that come next. One that is absent is 0."""

    machine: int
    units: dict[str, int]  # by application
    containers: dict[str, int]  # by host and kind, like 0/lxd


@frozen
class GetSequences(ModelRequest[Sequences]):
    pass
