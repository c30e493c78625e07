"""Clouds and credentials as users define them, and the `CloudSpec` that a choice of them makes."""

import re
from dataclasses import field
from typing import Any

from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.domain.frozen import frozen

DEFAULT_REGION = "default"

_NAME = r"[a-zA-Z0-9][a-zA-Z0-9._@+-]{0,127}"
# Every attribute that is not named here is treated as a secret.
_PUBLIC_ATTRIBUTES = frozenset(
    {
        *("access-key", "application-id", "client-cert", "client-email", "client-id"),
        *("domain-name", "instance-profile-name", "project-domain-name", "project-id"),
        *("server-cert", "subscription-id", "tenant-id", "tenant-name", "user"),
        *("user-domain-name", "username", "version"),
    }
)
# These hold a PEM or JSON document, or else the path of one.
_FILE_ATTRIBUTES = ("file", "client-cert", "client-key", "server-cert")


@frozen
class Credential:
    name: str
    auth_type: str
    attributes: dict[str, str] = field(default_factory=dict, repr=False)

    def without_secrets(self) -> "Credential":
        public = {k: v for k, v in self.attributes.items() if k in _PUBLIC_ATTRIBUTES}
        return Credential(self.name, self.auth_type, public)


# The name for no credential at all, on a cloud that needs none. It is not stored.
EMPTY_CREDENTIAL = Credential("empty", "empty")


@frozen
class Region:
    name: str
    endpoints: dict[str, str] = field(default_factory=dict)  # laid over its cloud's


@frozen
class CloudDefinition:
    name: str
    type: str
    regions: tuple[Region, ...] = (Region(DEFAULT_REGION),)  # the default one is first
    description: str = ""
    auth_types: tuple[str, ...] = ()
    endpoints: dict[str, str] = field(default_factory=dict)  # "endpoint", "identity-endpoint", …
    config: dict[str, Any] = field(default_factory=dict)
    region_config: dict[str, dict[str, Any]] = field(default_factory=dict)
    ca_certificates: tuple[str, ...] = ()
    skip_tls_verify: bool = False

    def has_region(self, name: str) -> bool:
        return any(region.name.lower() == name.lower() for region in self.regions)

    def region(self, name: str = "") -> Region:
        for region in self.regions:
            if name.lower() in ("", region.name.lower()):
                return region
        raise NotFound(
            f"cloud {quoted(self.name)} has no region {quoted(name)}",
            cure=f"run 'grigri regions {self.name}' to list them",
        )

    def spec(self, region_name: str = "", credential: Credential | None = None) -> CloudSpec:
        """What a provider is given. All that `CloudSpec` has no field for goes in its config."""
        region = self.region(region_name)
        config = self.config | self.region_config.get(region.name, {})
        config |= self.endpoints | region.endpoints
        if self.ca_certificates:
            config["ca-certificates"] = list(self.ca_certificates)
        if self.skip_tls_verify:
            config["skip-tls-verify"] = True
        endpoint = config.pop("endpoint", "")
        if credential is None:
            return CloudSpec(self.name, self.type, region.name, endpoint, config)
        opener = {"auth-type": credential.auth_type, **credential.attributes}
        return CloudSpec(
            self.name, self.type, region.name, endpoint, config, credential.name, opener
        )


def credential_of(spec: CloudSpec) -> Credential | None:
    if not spec.credential_name:
        return None
    attributes = dict(spec.credential)
    return Credential(spec.credential_name, attributes.pop("auth-type", "empty"), attributes)


def names_a_file(attribute: str, value: str) -> bool:
    is_document = "-----BEGIN" in value or value.lstrip().startswith("{")
    return attribute in _FILE_ATTRIBUTES and bool(value.strip()) and not is_document


def check_name(kind: str, text: str) -> str:
    if not re.fullmatch(_NAME, text):
        raise Invalid(
            f"invalid {kind} name {quoted(text)}",
            cure="use up to 128 letters, digits and any of . _ @ + -, "
            "and start with a letter or a digit",
        )
    return text
