"""The clouds and credentials that the controller has been given."""

from dataclasses import dataclass, field

from grigri.domain.access import ADMIN
from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.store.tables import table


@table("clouds", key="name", in_model=False)
@dataclass(frozen=True)
class StoredCloud:
    name: str
    definition: CloudDefinition
    users: dict[str, str] = field(default_factory=dict)  # each one's level of access


@table("credentials", key="cloud owner name", in_model=False, restrict={"cloud": "clouds.name"})
@dataclass(frozen=True)
class StoredCredential:
    cloud: str
    name: str
    credential: Credential
    owner: str = ADMIN
