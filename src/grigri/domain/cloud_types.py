"""The types of cloud: which have a provider, and what their credentials hold.

No refusal made here quotes a credential's value.
"""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from grigri.domain.errors import Conflict, Invalid, Unsupported, quoted

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

PLUG_IN_GROUP = "grigri.clouds"
BUILT_IN_TYPES = ("cloudsigma", "ec2", "gce", "local", "lxd", "maas", "manual")
# The extra of this package that holds each type's SDK.
EXTRAS = {"cloudsigma": "cloudsigma", "ec2": "aws", "gce": "google", "maas": "maas"}
# For each type that cannot work without a credential, the attributes of each of its auth-types.
CREDENTIAL_FORMS: dict[str, dict[str, tuple[str, ...]]] = {
    "cloudsigma": {"userpass": ("username", "password")},
    "ec2": {"access-key": ("access-key", "secret-key")},
    "gce": {
        "jsonfile": ("file",),
        "oauth2": ("client-id", "client-email", "private-key", "project-id"),
    },
    "maas": {"oauth1": ("maas-oauth",)},
}
_JUJU_ONLY = ("azure", "equinix", "kubernetes", "oci", "openstack", "rackspace", "vsphere")
_SERVICE_ACCOUNT_KEYS = ("client_email", "private_key", "project_id")


def check_type(name: str) -> None:
    if name not in BUILT_IN_TYPES:
        find_plug_in(name)


def find_plug_in(name: str) -> "EntryPoint":
    """The entry point of the one installed package that provides the type. It is not loaded."""
    from importlib.metadata import entry_points  # slow, and seldom needed

    installed = entry_points(group=PLUG_IN_GROUP)
    found = [each for each in installed if each.name == name]
    if len(found) > 1:
        raise Conflict(
            f"the packages {' and '.join(sorted(map(package_of, found)))} "
            f"each provide clouds of type {quoted(name)}",
            cure="uninstall all but one",
        )
    if found:
        return found[0]
    choice = f"use one of type {', '.join(sorted({*BUILT_IN_TYPES, *installed.names}))}"
    if name == "joyent":
        cause = 'clouds of type "joyent" are not supported, as Joyent\'s public cloud has closed'
        raise Unsupported(cause, cure=choice)
    if name in _JUJU_ONLY:
        cause = f"unlike Juju, grigri has no provider for clouds of type {quoted(name)}"
        raise Unsupported(cause, cure=f"install a plug-in that has, or {choice}")
    raise Unsupported(f"there is no provider for clouds of type {quoted(name)}", cure=choice)


def package_of(plug_in: "EntryPoint") -> str:
    return plug_in.dist.name if plug_in.dist else plug_in.module


def check_attributes(name: str, form: tuple[str, ...], attributes: Mapping[str, str]) -> None:
    """Refuse the credential of this name unless it has just the attributes of the form."""
    cure = f"give it exactly {', '.join(form)}"
    for key in attributes:
        if key not in form:
            raise Invalid(
                f"credential {quoted(name)} has the unknown attribute {quoted(key)}", cure=cure
            )
    if missing := [key for key in form if not attributes.get(key, "").strip()]:
        raise Invalid(f"credential {quoted(name)} has no {', '.join(missing)}", cure=cure)
    if "maas-oauth" in form and not _is_maas_key(attributes["maas-oauth"]):
        raise Invalid(
            f"the maas-oauth of credential {quoted(name)} is not three parts joined by colons",
            cure="copy the whole key that 'maas apikey --username USER' prints",
        )
    if "file" in form and not service_account(attributes["file"]):
        raise Invalid(
            f"the file of credential {quoted(name)} is not the JSON key of a service account, "
            f"with {', '.join(_SERVICE_ACCOUNT_KEYS)}",
            cure="make one with 'gcloud iam service-accounts keys create'",
        )


def service_account(text: str) -> str:
    """The address of the Google service account whose key this is, or "" if it is not one."""
    try:
        key = json.loads(text)
    except (ValueError, RecursionError):
        return ""
    if not isinstance(key, dict):
        return ""
    parts = [key.get(each) for each in _SERVICE_ACCOUNT_KEYS]
    return str(key["client_email"]) if all(p and isinstance(p, str) for p in parts) else ""


def _is_maas_key(text: str) -> bool:
    parts = text.strip().split(":")
    return len(parts) == 3 and all(parts)
