"""Requests about who may do what, which commands are disabled, and who did what."""

from typing import Any

from grigri.domain.command_sets import CommandSet
from grigri.domain.frozen import frozen
from grigri.wire.requests import ControllerRequest, ModelRequest, Outcome


@frozen
class GrantController(ControllerRequest[Outcome]):
    user: str
    access: str


@frozen
class RevokeController(ControllerRequest[Outcome]):
    user: str
    access: str


@frozen
class GrantModel(ModelRequest[Outcome]):
    user: str
    access: str
    other_models: tuple[str, ...] = ()  # UUIDs, which sort after this model's


@frozen
class RevokeModel(ModelRequest[Outcome]):
    user: str
    access: str
    other_models: tuple[str, ...] = ()  # UUIDs, which sort after this model's


@frozen
class GrantOffers(ControllerRequest[Outcome]):
    user: str
    access: str
    offers: tuple[str, ...]  # URLs


@frozen
class RevokeOffers(ControllerRequest[Outcome]):
    user: str
    access: str
    offers: tuple[str, ...]  # URLs


@frozen
class GrantClouds(ControllerRequest[Outcome]):
    user: str
    access: str
    clouds: tuple[str, ...]


@frozen
class RevokeClouds(ControllerRequest[Outcome]):
    user: str
    access: str
    clouds: tuple[str, ...]


@frozen
class DisableCommands(ModelRequest[Outcome]):
    commands: CommandSet
    message: str = ""


@frozen
class EnableCommands(ModelRequest[Outcome]):
    commands: CommandSet


@frozen
class ListDisabledCommands(ModelRequest[dict[CommandSet, str]]):
    """Each set that is disabled, with its message."""


@frozen
class ProtectedModel:
    name: str
    model_uuid: str
    owner: str
    disabled_commands: tuple[CommandSet, ...]


@frozen
class ListProtectedModels(ControllerRequest[list[ProtectedModel]]):
    """The models in which some commands are disabled."""


@frozen
class EnableDestroyController(ControllerRequest[Outcome]):
    """Enable every command in every model."""


@frozen
class AuditedRequest:
    time: float
    user: str
    model: str  # as owner/name, or empty
    request: str
    arguments: dict[str, Any]  # as the user gave them, less what may be secret
    refused: str | None  # the cause


@frozen
class ReadAuditLog(ControllerRequest[list[AuditedRequest]]):
    """The newest entries, oldest first. An empty field matches any."""

    user: str = ""
    model: str = ""  # as owner/name
    limit: int = 100
