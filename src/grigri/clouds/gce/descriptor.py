"""What clients and operations know of Google Compute Engine."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from grigri.charms.documents import read_text
from grigri.clouds.descriptor import (
    CredentialForm,
    Descriptor,
    FoundCredential,
    Warn,
    config_path,
    regions,
    user_name,
)
from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.domain.errors import Invalid, quoted
from grigri.domain.storage import StorageProvider

_REGIONS = regions(
    "us-east1 us-east4 us-central1 us-west1 us-west2 us-west3 us-west4 asia-east1 "
    "asia-east2 asia-northeast1 asia-northeast2 asia-northeast3 asia-south1 "
    "asia-southeast1 asia-southeast2 australia-southeast1 europe-central2 europe-north1 "
    "europe-west1 europe-west2 europe-west3 europe-west4 europe-west6 "
    "northamerica-northeast1 southamerica-east1"
)
_KEY_PARTS = ("client_email", "private_key", "project_id")


def _service_account(text: str) -> str:
    """The address of the service account whose key this is, or "" if it is not one."""
    try:
        key = json.loads(text)
    except (ValueError, RecursionError):
        return ""
    if not isinstance(key, dict):
        return ""
    parts = [key.get(each) for each in _KEY_PARTS]
    return str(key["client_email"]) if all(p and isinstance(p, str) for p in parts) else ""


def _check_key(credential: Credential) -> None:
    if not _service_account(credential.attributes["file"]):
        raise Invalid(
            f"the file of credential {quoted(credential.name)} is not the JSON key of a "
            f"service account, with {', '.join(_KEY_PARTS)}",
            cure="make one with 'gcloud iam service-accounts keys create'",
        )


def _find_credentials(warn: Warn) -> Iterator[FoundCredential]:
    default = ".config/gcloud/application_default_credentials.json"
    path = config_path("GOOGLE_APPLICATION_CREDENTIALS", default)
    if path == Path.home() / default and not os.path.exists(path):
        return
    if account := _service_account(text := read_text(path)):
        credential = Credential(user_name(), "jsonfile", {"file": text})
        region = os.environ.get("CLOUDSDK_COMPUTE_REGION", "")
        yield FoundCredential(f"google credential {quoted(account)}", credential, region)
    else:
        warn(f"{quoted(path, 300)} is left out, as it is not the JSON key of a service account")


DESCRIPTOR = Descriptor(
    "grigri.clouds.gce.cloud:GceCloud",
    extra="google",
    public_clouds=(
        CloudDefinition("google", "gce", _REGIONS, "Google Cloud Platform", ("jsonfile", "oauth2")),
    ),
    credential_forms={
        "jsonfile": CredentialForm(("file",), _check_key),
        "oauth2": CredentialForm(("client-id", "client-email", "private-key", "project-id")),
    },
    find_credentials=_find_credentials,
    settings={"vpc-id": "The network for machines, in place of the default one"},
    storage=StorageProvider("gce"),
)
