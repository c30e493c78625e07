"""A boto3 client that knows only what the cloud's definition and credential say.

Left alone, boto3 takes keys, endpoints and settings from the environment, from ~/.aws and from
the metadata service. A controller must not act on whichever account its host happens to have.
"""

import re
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.loaders import Loader
from botocore.session import Session

from grigri.clouds.protocol import PermanentFailure
from grigri.clouds.tls import authorities_file, skips_verification
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import quoted

ATTEMPTS = 4
CONNECT_SECONDS = 10.0
REPLY_SECONDS = 40.0

# Shared, so that EC2's large description is parsed once. It leaves out ~/.aws/models.
_LOADER = Loader([Loader.BUILTIN_DATA_PATH], include_default_search_paths=False)


class _SealedSession(Session):  # type: ignore[misc]
    def __init__(self) -> None:
        defaults = {name: source[2] for name, source in self.SESSION_VARIABLES.items()}
        defaults["ignore_configured_endpoint_urls"] = True
        super().__init__({name: (None, None, value, None) for name, value in defaults.items()})
        self.register_component("data_loader", _LOADER)

    @property
    def full_config(self) -> dict[str, Any]:
        return {"profiles": {}}

    def get_auth_token(self, **_options: object) -> None:
        return None


def ec2_client(spec: CloudSpec, folder: Path) -> Any:
    key, secret = _keys(spec.credential)
    if not spec.region:
        raise PermanentFailure("an ec2 cloud needs a region", cure="name one, like aws/us-east-1")
    config = Config(
        connect_timeout=CONNECT_SECONDS,
        read_timeout=REPLY_SECONDS,
        retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
        user_agent_extra="grigri",
    )
    session = boto3.Session(key, secret, botocore_session=_SealedSession())
    try:
        return session.client(
            "ec2",
            spec.region,
            endpoint_url=spec.endpoint or None,
            verify=False if skips_verification(spec) else authorities_file(spec, folder),
            config=config,
        )
    except ValueError as error:
        raise PermanentFailure(str(error), cure="fix the cloud with 'update-cloud'") from None


def _keys(credential: dict[str, str]) -> tuple[str, str]:
    cure = "add a credential of auth-type access-key, with an access-key and a secret-key"
    if (kind := credential.get("auth-type", "access-key")) != "access-key":
        raise PermanentFailure(f"the ec2 cloud has no auth-type {quoted(kind)}", cure=cure)
    key, secret = (credential.get(name, "").strip() for name in ("access-key", "secret-key"))
    if not (re.fullmatch(r"[!-~]+", key) and secret):
        raise PermanentFailure("the credential's keys are missing or malformed", cure=cure)
    return key, secret
