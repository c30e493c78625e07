"""The controller itself, its users and the clouds that it works on."""

from dataclasses import dataclass, field
from typing import Any

from grigri.domain.cloud import CloudSpec
from grigri.store.tables import table


@table("sites", key="name", in_model=False)
@dataclass(frozen=True)
class Site:
    """One region of a cloud, under one credential."""

    name: str
    spec: CloudSpec


@table("controller", key="uuid", in_model=False, needs={"site": "sites.name"})
@dataclass(frozen=True)
class Controller:
    uuid: str
    name: str
    site: str
    ca_cert: str
    ca_key: str = field(repr=False)
    boot_key: bytes = field(repr=False)  # boot credentials are derived from it
    model_defaults: dict[str, Any]
    region_defaults: dict[str, dict[str, Any]] = field(default_factory=dict)

    def defaults_in(self, region: str) -> dict[str, Any]:
        return self.model_defaults | self.region_defaults.get(region, {})


@table("users", key="name", in_model=False)
@dataclass(frozen=True)
class User:
    name: str
    password_hash: str = field(repr=False)
