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
class ListAuthTypes(ControllerRequest[dict[str, list[str]]]):
    """By cloud, those of the credentials that it takes, and "empty" if it needs none."""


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
    owner: str = ""  # A superuser may list another user's, without their secrets.


@frozen
class PutCredentials(ControllerRequest[Outcome]):
    credentials: dict[str, tuple[Credential, ...]]  # by cloud
    replace: bool = False
    owner: str = ""  # A superuser may give another user new ones.


@frozen
class CredentialCheck:
    model: str
    uuid: str
    fault: str  # empty if the credential would serve the model


@frozen
class CheckCredential(ControllerRequest[list[CredentialCheck]]):
    """Whether the models that use the caller's credential of this name could use this content."""

    cloud: str
    credential: Credential


@frozen
class RemoveCredential(ControllerRequest[Outcome]):
    cloud: str
    name: str
