"""MAAS's API 2.0: signed requests, typed replies, and failures in MAAS's own words.

Nothing is repeated here, as a request whose reply was lost may have taken a node.
"""

import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import TypeVar

import httpx
import msgspec
from oauthlib import oauth1

from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.clouds.tls import refuse_if_untrusted, skips_verification, tls_context
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import GrigriError, quoted
from grigri.domain.status import clipped

T = TypeVar("T")
Form = Mapping[str, str | Sequence[str]]

_TIMEOUT = httpx.Timeout(120.0, connect=10.0)
_ENDPOINT_CURE = "give the cloud an endpoint like http://HOST:5240/MAAS"
_KEY_CURE = "set the credential's maas-oauth to what 'maas apikey --username NAME' prints"


class NodeConflict(PermanentFailure):
    """A 409 with a reason: no node is free, or the node's state rules the request out."""


class Api:
    def __init__(self, spec: CloudSpec) -> None:
        self.url = _api_url(spec.endpoint)
        self._signer = _signer(spec.credential.get("maas-oauth", ""))
        is_checked = self.url.scheme == "https" and not skips_verification(spec)
        self._client = httpx.Client(
            verify=is_checked and tls_context(spec),
            headers={"Accept": "application/json"},
            timeout=_TIMEOUT,
            limits=httpx.Limits(max_keepalive_connections=0),
            trust_env=False,
        )

    def get(self, path: str, shape: type[T], **query: str) -> T:
        return self._send("GET", path, query, None, shape)

    def post(self, path: str, operation: str, form: Form, shape: type[T]) -> T:
        return self._send("POST", path, {"op": operation}, form, shape)

    def _send(
        self, method: str, path: str, query: Mapping[str, str], form: Form | None, shape: type[T]
    ) -> T:
        url = self.url.join(path)
        # A PLAINTEXT signature, which is the kind that MAAS takes, covers no part of the request.
        _, headers, _ = self._signer.sign(str(url))
        try:
            reply = self._client.request(method, url, params=query, data=form, headers=headers)
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            refuse_if_untrusted(error, f"MAAS at {self.url}")
            raise PassingFailure(f"MAAS at {self.url} did not answer: {cause}") from None
        if not reply.is_success:
            raise _failure(reply)
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except msgspec.DecodeError as error:
            raise PassingFailure(f"the reply from {url} is not MAAS's: {error}") from None


def _api_url(endpoint: str) -> httpx.URL:
    try:
        url = httpx.URL(endpoint.strip().rstrip("/").removesuffix("/api/2.0") + "/api/2.0/")
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query):
            return url
    except httpx.InvalidURL:
        pass
    raise PermanentFailure("the cloud's endpoint is not a plain HTTP URL", cure=_ENDPOINT_CURE)


def _signer(key: str) -> oauth1.Client:
    parts = re.fullmatch(r"([\w-]+):([\w-]+):([\w-]+)", key.strip(), re.ASCII)
    if not parts:
        raise PermanentFailure("a MAAS API key is three words joined by colons", cure=_KEY_CURE)
    consumer, token, secret = parts.groups()
    return oauth1.Client(consumer, "", token, secret, signature_method=oauth1.SIGNATURE_PLAINTEXT)


def _failure(reply: httpx.Response) -> GrigriError:
    status, words = reply.status_code, _words(reply)
    reason = clipped(words or f"{status} {reply.reason_phrase}")
    if status == HTTPStatus.CONFLICT:
        # One without words is a transaction that MAAS gave up retrying.
        return NodeConflict(words) if words else PassingFailure(f"MAAS is busy: {reason}")
    if reply.is_server_error or status == HTTPStatus.TOO_MANY_REQUESTS:
        return PassingFailure(f"MAAS failed: {reason}")
    if status == HTTPStatus.UNAUTHORIZED:
        if "Expired timestamp" in words:
            return PassingFailure(reason, cure="set this host's clock and MAAS's to the same time")
        # The rest of that sentence is the signature that was expected, which is the secret.
        reason = re.sub(r"(?<=Invalid signature).*", "", reason)
        return PermanentFailure(f"MAAS refused the API key: {reason}", cure=_KEY_CURE)
    if reply.next_request:  # Not followed, as the API key would go with it.
        target = str(reply.next_request.url).partition("/api/2.0")[0]
        cure = f"give the cloud the endpoint {quoted(target, 300)}"
        return PermanentFailure(f"the endpoint redirects: {reason}", cure=cure)
    if reply.is_redirect or (status == HTTPStatus.NOT_FOUND and reply.request.method == "GET"):
        return PermanentFailure(f"{reply.url.path} is not MAAS's: {reason}", cure=_ENDPOINT_CURE)
    return PermanentFailure(f"MAAS refused: {reason}")


def _words(reply: httpx.Response) -> str:
    """MAAS explains in plain text, or by field in JSON. A page of HTML is a proxy's."""
    try:
        fields = msgspec.json.decode(reply.content, type=dict[str, list[str]])
        text = " ".join(f"{name}: {' '.join(faults)}" for name, faults in fields.items())
    except msgspec.DecodeError:
        text = "" if reply.text.lstrip().startswith("<") else reply.text
    return " ".join(text.split()).rstrip(".")
