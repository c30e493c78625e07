"""A service account from one of Juju's credentials, and its access token.

Only the stored key is ever used: never default credentials, never the metadata server. The cloud's
endpoint decides where the key's assertion goes, so a key file cannot send it elsewhere.
"""

import contextlib
import json
import threading
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

import google_auth_httplib2
import httplib2
from google.auth.exceptions import RefreshError
from google.oauth2 import service_account

from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.domain.errors import Invalid, quoted

_SCOPE = "https://www.googleapis.com/auth/compute"
_FIELDS = ("project_id", "client_email", "private_key")
_MAX_KEY_FILE = 64 * 1024
_CURE = "use the JSON key of a service account, from 'gcloud iam service-accounts keys create'"


class Account:
    def __init__(
        self,
        credential: Mapping[str, str],
        endpoint: str,
        connect: Callable[[float], httplib2.Http],
    ) -> None:
        self._connect = connect
        key = _key(credential)
        self.project = key["project_id"]
        try:
            self._credentials = service_account.Credentials.from_service_account_info(
                key | {"token_uri": token_url(endpoint)}, scopes=[_SCOPE]
            )
        except (ValueError, TypeError):  # Its text may quote the key.
            raise Invalid("the GCE credential's private key is not PEM", cure=_CURE) from None
        self._lock = threading.Lock()

    def token(self, *, renew: bool = False) -> str:
        with self._lock:
            if renew or not self._credentials.valid:
                self._refresh()
            return str(self._credentials.token)

    def _refresh(self) -> None:
        try:
            with contextlib.closing(self._connect(30)) as http:
                self._credentials.refresh(google_auth_httplib2.Request(http))
        except RefreshError as error:
            cause = f"Google refused the credential: {error.args[0]}"
            if error.retryable:
                raise PassingFailure(cause) from None
            raise PermanentFailure(cause, cure="check the key, and this host's clock") from None


def token_url(endpoint: str) -> str:
    if (urlsplit(endpoint).hostname or "").endswith(".googleapis.com"):
        return "https://oauth2.googleapis.com/token"
    return f"{endpoint}/token"


def _key(credential: Mapping[str, str]) -> dict[str, str]:
    found: Mapping[str, object]
    match credential.get("auth-type"):
        case "jsonfile":
            found = _key_file(credential.get("file", ""))
        case "oauth2":
            found = {name.replace("-", "_"): value for name, value in credential.items()}
        case None:
            raise Invalid("GCE needs a credential", cure="add one with 'grigri add-credential'")
        case other:
            raise Invalid(f"GCE has no auth-type {quoted(other)}", cure="use jsonfile or oauth2")
    for name in _FIELDS:
        if not (found.get(name) and isinstance(found[name], str)):
            raise Invalid(f"the GCE credential has no {name.replace('_', '-')}", cure=_CURE)
    return {name: str(found[name]).strip() for name in _FIELDS}


def _key_file(text: str) -> dict[str, object]:
    if len(text) > _MAX_KEY_FILE:
        raise Invalid(f"the GCE key file is over {_MAX_KEY_FILE // 1024} KiB", cure=_CURE)
    try:
        key = json.loads(text.encode())
    except (ValueError, RecursionError):
        raise Invalid("the GCE key file is not JSON", cure=_CURE) from None
    if not isinstance(key, dict) or key.get("type") != "service_account":
        raise Invalid("the GCE key file is not a service account's", cure=_CURE)
    return key
