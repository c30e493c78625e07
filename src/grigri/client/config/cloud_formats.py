"""Juju's clouds.yaml and credentials.yaml. No refusal made here quotes a credential's value."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from grigri.charms.documents import read_text
from grigri.charms.fields import Fields
from grigri.domain.cloud_definitions import (
    DEFAULT_REGION,
    CloudDefinition,
    Credential,
    Region,
    check_name,
    names_a_file,
)
from grigri.domain.errors import GrigriError, Invalid, quoted

Entry = dict[str, Any]

DEFAULT_CREDENTIAL_KEY, DEFAULT_REGION_KEY = "default-credential", "default-region"
_ENDPOINT_KEYS = ("endpoint", "identity-endpoint", "storage-endpoint")
_CLOUD_KEYS = (
    *("name", "type", "description", "auth-types", *_ENDPOINT_KEYS, "regions", "config"),
    *("region-config", "ca-certificates", "skip-tls-verify"),
    *("host-cloud-region", "is-controller-cloud"),
)


@dataclass(frozen=True)
class Keyring:
    """One cloud's section of credentials.yaml."""

    credentials: dict[str, Credential] = field(default_factory=dict)
    default_credential: str = ""
    default_region: str = ""


def parse_cloud(name: str, fields: Fields) -> CloudDefinition:
    if not fields.raw:
        raise fields.invalid("it is empty", cure="indent its type and the rest under it")
    fields.check_indent(("regions", "config", "region-config"), _CLOUD_KEYS)
    regions = tuple(
        Region(check_name("region", region), _endpoints(entry))
        for region, entry in fields.section("regions").sections()
    )
    return CloudDefinition(
        check_name("cloud", name),
        fields.required_text("type").strip().lower(),
        regions or (Region(DEFAULT_REGION),),
        fields.prose("description"),
        tuple(kind.strip().lower() for kind in fields.texts("auth-types")),
        _endpoints(fields),
        fields.section("config").raw,
        {region: entry.raw for region, entry in fields.section("region-config").sections()},
        tuple(fields.texts("ca-certificates")),
        fields.flag("skip-tls-verify"),
    )


def unknown_keys(fields: Fields) -> list[str]:
    """The keys of a cloud that mean nothing, most likely by a slip."""
    regions = fields.section("regions")
    return [
        *(key for key in fields.raw if key not in _CLOUD_KEYS),
        *(
            f"regions.{region}.{key}"
            for region, entry in regions.sections()
            for key in entry.raw
            if key not in _ENDPOINT_KEYS
        ),
        *(
            f"region-config.{region}"
            for region in fields.section("region-config").raw
            if region not in (regions.raw or [DEFAULT_REGION])
        ),
    ]


def cloud_entry(cloud: CloudDefinition) -> Entry:
    entry = {
        "type": cloud.type,
        "description": cloud.description,
        "auth-types": list(cloud.auth_types),
        **cloud.endpoints,
        "regions": {region.name: dict(region.endpoints) for region in cloud.regions},
        "config": cloud.config,
        "region-config": cloud.region_config,
        "ca-certificates": list(cloud.ca_certificates),
        "skip-tls-verify": cloud.skip_tls_verify,
    }
    return {key: value for key, value in entry.items() if value}


def parse_keyring(fields: Fields) -> Keyring:
    names = [key for key in fields.raw if key not in (DEFAULT_CREDENTIAL_KEY, DEFAULT_REGION_KEY)]
    return Keyring(
        {name: _parse_credential(name, private_section(fields, name)) for name in names},
        fields.prose(DEFAULT_CREDENTIAL_KEY),
        fields.prose(DEFAULT_REGION_KEY),
    )


def keyring_entry(keyring: Keyring) -> Entry:
    defaults = {
        DEFAULT_CREDENTIAL_KEY: keyring.default_credential,
        DEFAULT_REGION_KEY: keyring.default_region,
    }
    return {key: value for key, value in defaults.items() if value} | {
        name: {"auth-type": credential.auth_type, **credential.attributes}
        for name, credential in keyring.credentials.items()
    }


def private_section(fields: Fields, key: str) -> Fields:
    """`Fields.section`, but what stands in the mapping's place is not shown."""
    if not isinstance(fields.raw.get(key), dict | None):
        raise fields.invalid("expected a mapping", key, cure="see 'grigri help add-credential'")
    return fields.section(key)


def with_files_read(credential: Credential) -> Credential:
    """The credential with each document in place of its path, so that it works on any host."""
    attributes = dict(credential.attributes)
    for key, value in credential.attributes.items():
        if names_a_file(key, value):
            try:
                attributes[key] = read_text(Path(os.path.expanduser(value.strip())))
            except (GrigriError, OSError, ValueError):
                raise Invalid(
                    f"the {key} of credential {quoted(credential.name)} is neither a document "
                    "nor the path of a text file that can be read",
                    cure="give the file's full path, or its content",
                ) from None
    return replace(credential, attributes=attributes)


def _endpoints(fields: Fields) -> dict[str, str]:
    return {key: fields.text(key).strip() for key in _ENDPOINT_KEYS if fields.text(key)}


def _parse_credential(name: str, fields: Fields) -> Credential:
    for key, value in fields.raw.items():
        if isinstance(value, dict | list):
            raise fields.invalid("expected text", key, cure="put the value in quotes")
    attributes = {key: fields.prose(key) for key in fields.raw if key != "auth-type"}
    auth_type = fields.required_text("auth-type").strip().lower()
    return Credential(check_name("credential", name), auth_type, attributes)
