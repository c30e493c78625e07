"""Requests about the controller and its models."""

from dataclasses import field
from typing import Any, Literal

from grigri.domain.cloud_definitions import Credential
from grigri.domain.frozen import frozen
from grigri.wire.requests import ControllerRequest, Document, ModelRequest, Outcome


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
    pass


@frozen
class DestroyController(ControllerRequest[Outcome]):
    """Start to destroy every model. The controller is empty once `ListModels` is."""

    destroy_all_models: bool = False
    force: bool = False
    destroy_storage: bool = False
    release_storage: bool = False


@frozen
class ListModels(ControllerRequest[list[Document]]):
    """Each model as `ShowModel` gives it."""


@frozen
class AddModel(ControllerRequest[Document]):
    """The reply is as `ShowModel`'s, with any "warnings" about its config."""

    name: str
    cloud: str = ""  # "cloud", "region" or "cloud/region"
    config: dict[str, Any] = field(default_factory=dict)
    credential: str = ""  # the name of one that the controller has
    offered: Credential | None = None  # from the client; stored if the controller lacks it


@frozen
class ShowModel(ModelRequest[Document]):
    """One entry of Juju's `show-model`, with the counts "machine-count" and "unit-count"."""


@frozen
class DestroyModel(ModelRequest[Outcome]):
    """Start to destroy the model. `AwaitSettled` follows it, and is NotFound at the end."""

    force: bool = False
    destroy_storage: bool = False
    release_storage: bool = False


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
class GetModelDefaults(ControllerRequest[Document]):
    """Juju's `model-defaults` document: each key's "default", "controller" and "regions"."""


@frozen
class SetModelDefaults(ControllerRequest[Outcome]):
    """What models that are added from now on start with."""

    values: dict[str, Any] = field(default_factory=dict)
    reset: tuple[str, ...] = ()
    region: str = ""  # only in this region
