"""The controller itself, its users and the clouds that it works on."""

from dataclasses import dataclass, field
from typing import Any

from grigri.domain.access import ADMIN
from grigri.domain.cloud import CloudSpec
from grigri.domain.passwords import token_matches
from grigri.store.tables import table


@table("sites", key="name", in_model=False)
@dataclass(frozen=True)
class CloudBinding:
    """One region of a cloud, under one credential. Columns that name one are called `site`."""

    name: str
    spec: CloudSpec
    owner: str = ADMIN  # whose credential it is


@table("controller", key="uuid", in_model=False, restrict={"site": "sites.name"})
@dataclass(frozen=True)
class Controller:
    uuid: str
    name: str
    site: str
    ca_cert: str
    ca_key: str = field(repr=False)
    boot_key: bytes = field(repr=False)  # boot credentials are derived from it
    model_defaults: dict[str, Any]
    # By "CLOUD/", by "CLOUD/REGION", and by "REGION" for that of any cloud.
    region_defaults: dict[str, dict[str, Any]] = field(default_factory=dict)

    def defaults_of_cloud(self, cloud: str) -> dict[str, Any]:
        return self.model_defaults | self.region_defaults.get(f"{cloud}/", {})

    def defaults_of_region(self, cloud: str, region: str) -> dict[str, Any]:
        anywhere = self.region_defaults.get(region, {})
        return anywhere | self.region_defaults.get(f"{cloud}/{region}", {})

    def defaults_in(self, spec: CloudSpec) -> dict[str, Any]:
        return self.defaults_of_cloud(spec.name) | self.defaults_of_region(spec.name, spec.region)


@dataclass(frozen=True)
class Token:
    hash: str = field(repr=False)
    expires: float
    of_browser: bool = False  # a session of the dashboard
    sealed: str = field(default="", repr=False)  # an invitation's token, encrypted

    def opens(self, token: str, now: float) -> bool:
        return now < self.expires and token_matches(token, self.hash)


@table("users", key="name", in_model=False)
@dataclass(frozen=True)
class User:
    name: str
    password_hash: str = field(repr=False)  # empty until they register
    access: str = "login"
    display_name: str = ""
    created: float = 0.0
    last_login: float | None = None
    disabled: bool = False
    removed: bool = False
    invitation: Token | None = None
    sessions: tuple[Token, ...] = ()

    @property
    def proofs(self) -> tuple[str, ...]:
        """The hashes of all that lets them in."""
        return (self.password_hash, *(session.hash for session in self.sessions))
