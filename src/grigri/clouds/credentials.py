"""Checking and finding credentials, by their providers' descriptors. No value is ever quoted."""

import re
from dataclasses import replace

from grigri.clouds.descriptor import CredentialForm, FoundCredential, Warn
from grigri.clouds.registry import descriptor_of, descriptors
from grigri.domain.cloud_definitions import CloudDefinition, Credential, check_name
from grigri.domain.errors import GrigriError, Invalid, quoted


def needs_credential(cloud: CloudDefinition) -> bool:
    descriptor = descriptor_of(cloud.type)
    if descriptor.needs_credential:
        return descriptor.needs_credential(cloud)
    if descriptor.credential_forms:
        return True
    return bool(cloud.auth_types) and "empty" not in cloud.auth_types


def auth_types(cloud: CloudDefinition) -> list[str]:
    """Those of the credentials that it takes, and "empty" if it needs none."""
    taken = _taken_auth_types(cloud)
    return taken if "empty" in taken or needs_credential(cloud) else [*taken, "empty"]


def _taken_auth_types(cloud: CloudDefinition) -> list[str]:
    forms = descriptor_of(cloud.type).credential_forms
    return [kind for kind in cloud.auth_types if not forms or kind in forms] or list(forms)


def check_credential(cloud: CloudDefinition, credential: Credential) -> None:
    check_name("credential", credential.name)
    forms, taken = descriptor_of(cloud.type).credential_forms, _taken_auth_types(cloud)
    if taken and credential.auth_type not in taken:
        raise Invalid(
            f"credential {quoted(credential.name)} has the auth-type "
            f"{quoted(credential.auth_type)}, which cloud {quoted(cloud.name)} does not take",
            cure=f"use {' or '.join(taken)}",
        )
    if forms:
        _check_form(credential, forms[credential.auth_type])


def _check_form(credential: Credential, form: CredentialForm) -> None:
    name, given = quoted(credential.name), credential.attributes
    cure = f"give it exactly {', '.join(form.attributes)}"
    for key in given:
        if key not in form.attributes:
            raise Invalid(f"credential {name} has the unknown attribute {quoted(key)}", cure=cure)
    if missing := [key for key in form.attributes if not given.get(key, "").strip()]:
        raise Invalid(f"credential {name} has no {', '.join(missing)}", cure=cure)
    if form.check:
        form.check(credential)


def searchable_types() -> list[str]:
    return [name for name, descriptor in descriptors().items() if descriptor.find_credentials]


def find_credentials(cloud_type: str, warn: Warn) -> list[FoundCredential]:
    """Those on this host. Of two with one label, the first counts."""
    finder = descriptor_of(cloud_type).find_credentials
    found: dict[str, FoundCredential] = {}
    try:
        for each in finder(warn) if finder else ():
            name = re.sub(r"[^a-zA-Z0-9._@+-]", "_", each.credential.name)
            credential = replace(each.credential, name=name)
            found.setdefault(each.label, replace(each, credential=credential))
    except GrigriError as error:
        warn(f"cannot look for {cloud_type} credentials: {error}")
    except Exception as error:  # A plug-in's may fail in any way, and its words may hold a key.
        warn(f"cannot look for {cloud_type} credentials: {type(error).__name__}")
    return list(found.values())
