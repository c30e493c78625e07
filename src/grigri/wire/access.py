"""Requests about who may do what, which commands are disabled, and who did what."""

from dataclasses import dataclass

from grigri.domain.command_sets import CommandSet
from grigri.wire.requests import ControllerRequest, Document, ModelRequest, Outcome


@dataclass(frozen=True)
class GrantController(ControllerRequest[Outcome]):
    user: str
    access: str


@dataclass(frozen=True)
class RevokeController(ControllerRequest[Outcome]):
    user: str
    access: str


@dataclass(frozen=True)
class GrantModel(ModelRequest[Outcome]):
    user: str
    access: str


@dataclass(frozen=True)
class RevokeModel(ModelRequest[Outcome]):
    user: str
    access: str


@dataclass(frozen=True)
class GrantOffers(ControllerRequest[Outcome]):
    user: str
    access: str
    offers: tuple[str, ...]  # URLs


@dataclass(frozen=True)
class RevokeOffers(ControllerRequest[Outcome]):
    user: str
    access: str
    offers: tuple[str, ...]  # URLs


@dataclass(frozen=True)
class GrantClouds(ControllerRequest[Outcome]):
    user: str
    access: str
    clouds: tuple[str, ...]


@dataclass(frozen=True)
class RevokeClouds(ControllerRequest[Outcome]):
    user: str
    access: str
    clouds: tuple[str, ...]


@dataclass(frozen=True)
class DisableCommands(ModelRequest[Outcome]):
    commands: CommandSet
    message: str = ""


@dataclass(frozen=True)
class EnableCommands(ModelRequest[Outcome]):
    commands: CommandSet


@dataclass(frozen=True)
class ListDisabledCommands(ModelRequest[list[Document]]):
    pass


@dataclass(frozen=True)
class ListProtectedModels(ControllerRequest[list[Document]]):
    """The models in which some commands are disabled."""


@dataclass(frozen=True)
class EnableDestroyController(ControllerRequest[Outcome]):
    """Enable every command in every model."""


@dataclass(frozen=True)
class ReadAuditLog(ControllerRequest[list[Document]]):
    """The newest entries, oldest first. An empty field matches any."""

    user: str = ""
    model: str = ""  # as owner/name
    limit: int = 100
