"""Secrets as users see them. Only `reveal_secret` has content."""

import json
from hashlib import sha256

from grigri.domain.secrets import owner_tag
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.access import describe
from grigri.operations.secrets.revisions import content_of, stored_revision
from grigri.operations.secrets.user_secrets import look_up
from grigri.store.records.secrets import Secret, SecretRevision
from grigri.wire.secrets import (
    ListSecrets,
    RevealedSecret,
    RevealSecret,
    RevisionInfo,
    SecretDetails,
    ShowSecret,
)


@route(access="read", writes=False)
def list_secrets(model: ModelScope, request: ListSecrets) -> list[SecretDetails]:
    secrets = sorted(model.find(Secret, source=""), key=lambda each: (each.owner, each.created))
    return [
        _details(model, secret, revisions=request.revisions)
        for secret in secrets
        if request.owner in (None, secret.owner, owner_tag(secret.owner, model.record.uuid))
    ]


@route(access="read", writes=False)
def show_secret(model: ModelScope, request: ShowSecret) -> SecretDetails:
    secret = look_up(model, request.secret)
    if request.revision is not None:
        stored_revision(model, secret, request.revision)
    return _details(model, secret, revisions=request.revisions)


@route(access="admin", writes=False)
def reveal_secret(model: ModelScope, request: RevealSecret) -> RevealedSecret:
    secret = look_up(model, request.secret)
    number = secret.latest if request.revision is None else request.revision
    content = content_of(model, secret, number)
    # It is not stored, as a weak password could be guessed from it.
    checksum = sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())
    return RevealedSecret(_details(model, secret, revisions=False), content, checksum.hexdigest())


def _details(model: ModelScope, secret: Secret, *, revisions: bool) -> SecretDetails:
    rows = (
        model.pluck(SecretRevision, lambda r: (r.number, r.created, r.expires), secret=secret.id)
        if revisions
        else []
    )
    info, listed = describe(model, secret), tuple(RevisionInfo(*row) for row in sorted(rows))
    return SecretDetails(info, model.record.uuid, secret.created, secret.updated, listed)
