"""Secrets as users see them, by id and with Juju's keys. Only `reveal_secret` has content."""

import json
from hashlib import sha256

from grigri.domain.secrets import as_text, holder_tag
from grigri.domain.times import rfc3339
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.access import describe
from grigri.operations.secrets.revisions import content_of
from grigri.operations.secrets.user_secrets import look_up
from grigri.store.records.secrets import MODEL_OWNER, Secret, SecretRevision
from grigri.wire.requests import Document
from grigri.wire.secrets import ListSecrets, RevealSecret, ShowSecret


@route(access="read", writes=False)
def list_secrets(model: ModelScope, request: ListSecrets) -> Document:
    secrets = sorted(
        model.find(Secret, source=""), key=lambda secret: (secret.owner, secret.created)
    )
    return {
        secret.id: _document(model, secret)
        for secret in secrets
        if request.owner is None or request.owner in (secret.owner, _tag(model, secret.owner))
    }


@route(access="read", writes=False)
def show_secret(model: ModelScope, request: ShowSecret) -> Document:
    secret = look_up(model, request.secret)
    document = _document(model, secret)
    if request.revisions:
        rows = model.pluck(
            SecretRevision, lambda s: (s.number, s.created, s.expires), secret=secret.id
        )
        document["revisions"] = [
            {"revision": number, "backend": "internal"}
            | _times(created=created, updated=created, expires=expires)
            for number, created, expires in sorted(rows)
        ]
    return {secret.id: document}


@route(access="admin", writes=False)
def reveal_secret(model: ModelScope, request: RevealSecret) -> Document:
    secret = look_up(model, request.secret)
    number = secret.latest if request.revision is None else request.revision
    content = content_of(model, secret, number)
    # It is not stored, as a weak password could be guessed from it.
    checksum = sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())
    data = content if request.base64 else as_text(content)
    revealed = {"checksum": checksum.hexdigest(), "content": {"Data": data}}
    return {secret.id: _document(model, secret) | revealed}


def _document(model: ModelScope, secret: Secret) -> Document:
    info = describe(model, secret)
    document = {
        "revision": secret.latest,
        "owner": secret.owner,
        "name" if secret.owner == MODEL_OWNER else "label": secret.label,
        "description": secret.description,
        "rotation": secret.rotation,
        **_times(rotates=secret.rotates, expires=info.expires),
        **_times(created=secret.created, updated=secret.updated),
        "access": [grant.document(model.record.uuid) for grant in info.grants],
    }
    return {key: value for key, value in document.items() if value}


def _tag(model: ModelScope, owner: str) -> str:
    return f"model-{model.record.uuid}" if owner == MODEL_OWNER else holder_tag(owner)


def _times(**times: float | None) -> Document:
    return {key: rfc3339(time) for key, time in times.items() if time is not None}
