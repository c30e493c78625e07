"""Requests about the controller's clouds and credentials."""

from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.domain.frozen import frozen
from grigri.wire.requests import ControllerRequest, Outcome
from grigri.wire.users import Grantee


@frozen
class ListClouds(ControllerRequest[list[CloudDefinition]]):
    pass


@frozen
class ListCloudUsers(ControllerRequest[dict[str, dict[str, Grantee]]]):
    """By cloud, and then by name."""


@frozen
class AddCloud(ControllerRequest[Outcome]):
    cloud: CloudDefinition
    credential: Credential | None = None


@frozen
class UpdateCloud(ControllerRequest[Outcome]):
    cloud: CloudDefinition


@frozen
class RemoveCloud(ControllerRequest[Outcome]):
    """Its credentials go with it."""

    name: str


@frozen
class CredentialInfo:
    cloud: str
    credential: Credential
    models: tuple[str, ...]


@frozen
class ListCredentials(ControllerRequest[list[CredentialInfo]]):
    show_secrets: bool = False


@frozen
class PutCredentials(ControllerRequest[Outcome]):
    credentials: dict[str, tuple[Credential, ...]]  # by cloud
    replace: bool = False


@frozen
class RemoveCredential(ControllerRequest[Outcome]):
    cloud: str
    name: str
