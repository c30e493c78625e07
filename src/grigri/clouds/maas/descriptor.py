"""What clients and operations know of MAAS."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from grigri.charms.documents import read_text
from grigri.clouds.descriptor import CredentialForm, Descriptor, FoundCredential, Warn
from grigri.domain.cloud_definitions import Credential
from grigri.domain.errors import Invalid, quoted

_ENDPOINT = "http://HOST:5240/MAAS"


def _check_key(credential: Credential) -> None:
    parts = credential.attributes["maas-oauth"].strip().split(":")
    if len(parts) != 3 or not all(parts):
        raise Invalid(
            f"the maas-oauth of credential {quoted(credential.name)} "
            "is not three parts joined by colons",
            cure="copy the whole key that 'maas apikey --username USER' prints",
        )


def _find_credentials(_warn: Warn) -> Iterator[FoundCredential]:
    path = Path.home() / ".maasrc"
    if not os.path.exists(path):
        return
    try:
        details = {key.lower(): value for key, value in json.loads(read_text(path)).items()}
        credential = Credential("default", "oauth1", {"maas-oauth": details["oauth"].strip()})
    except (AttributeError, KeyError, RecursionError, ValueError):
        cure = f'write it like {{"Server": "{_ENDPOINT}", "OAuth": "KEY"}}'
        raise Invalid(f"{quoted(path, 300)} is not JSON with an OAuth key", cure=cure) from None
    server = details.get("server") or "unspecified server"
    yield FoundCredential(f"MAAS credential for {server}", credential)


DESCRIPTOR = Descriptor(
    "grigri.clouds.maas.cloud:MaasCloud",
    extra="maas",
    example_endpoint=_ENDPOINT,
    credential_forms={"oauth1": CredentialForm(("maas-oauth",), _check_key)},
    find_credentials=_find_credentials,
)
