"""The clouds and credentials that the controller has been given. Sites are made from them."""

from dataclasses import dataclass

from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.store.tables import table


@table("clouds", key="name", in_model=False)
@dataclass(frozen=True)
class StoredCloud:
    name: str
    definition: CloudDefinition


@table("credentials", key="cloud name", in_model=False, needs={"cloud": "clouds.name"})
@dataclass(frozen=True)
class StoredCredential:
    cloud: str
    name: str
    credential: Credential
