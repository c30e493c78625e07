"""Google's token endpoint: an access token for an assertion that the service account signed."""

import base64
import functools
import json
import secrets
import time
from urllib.parse import parse_qsl

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.support.gce.offerings import PROJECT

EMAIL = f"grigri@{PROJECT}.iam.gserviceaccount.com"


@functools.cache
def _key(_name):
    return rsa.generate_private_key(65537, 2048)


def key_file(key="registered"):
    """As the console saves it. The service knows only the registered key."""
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return {
        "type": "service_account",
        "project_id": PROJECT,
        "private_key_id": "1",
        "private_key": _key(key).private_bytes(*form, serialization.NoEncryption()).decode(),
        "client_email": EMAIL,
        "client_id": "1234567890",
        "token_uri": "http://127.0.0.1:9/token",
    }


def grant(form, issued):
    """The status and the reply. A new token is added to `issued`."""
    fields = dict(parse_qsl(form.decode()))
    if fields.get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer":
        return 400, {"error": "unsupported_grant_type"}
    if fault := _fault(fields.get("assertion", "")):
        return 400, {"error": "invalid_grant", "error_description": fault}
    issued.add(token := secrets.token_hex())
    return 200, {"access_token": token, "expires_in": 3599, "token_type": "Bearer"}


def _fault(assertion):
    try:
        header, claims, signature = (
            base64.urlsafe_b64decode(f"{part}==") for part in assertion.split(".")
        )
        signed, public = assertion.rpartition(".")[0].encode(), _key("registered").public_key()
        public.verify(signature, signed, padding.PKCS1v15(), hashes.SHA256())
    except (ValueError, InvalidSignature):
        return "Invalid JWT Signature."
    claims = json.loads(claims)
    sound = {
        "algorithm": json.loads(header)["alg"] == "RS256",
        "account": claims["iss"] == EMAIL,
        "audience": claims["aud"] == "https://oauth2.googleapis.com/token",
        "scope": "https://www.googleapis.com/auth/compute" in claims["scope"].split(),
        "timeframe": claims["iat"] - 300 < time.time() < claims["exp"] <= claims["iat"] + 3600,
    }
    return next((f"Invalid JWT: bad {name}." for name, holds in sound.items() if not holds), None)
