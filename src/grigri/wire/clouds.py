"""Requests about the controller's clouds and credentials."""

from dataclasses import dataclass

from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.wire.requests import ControllerRequest, Outcome


@dataclass(frozen=True)
class ListClouds(ControllerRequest[list[CloudDefinition]]):
    pass


@dataclass(frozen=True)
class AddCloud(ControllerRequest[Outcome]):
    cloud: CloudDefinition
    credential: Credential | None = None


@dataclass(frozen=True)
class UpdateCloud(ControllerRequest[Outcome]):
    cloud: CloudDefinition


@dataclass(frozen=True)
class RemoveCloud(ControllerRequest[Outcome]):
    """Its credentials go with it."""

    name: str


@dataclass(frozen=True)
class HeldCredential:
    cloud: str
    credential: Credential
    models: tuple[str, ...]


@dataclass(frozen=True)
class ListCredentials(ControllerRequest[list[HeldCredential]]):
    show_secrets: bool = False


@dataclass(frozen=True)
class PutCredentials(ControllerRequest[Outcome]):
    cloud: str
    credentials: tuple[Credential, ...]
    replace: bool = False


@dataclass(frozen=True)
class RemoveCredential(ControllerRequest[Outcome]):
    cloud: str
    name: str
