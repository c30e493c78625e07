"""A secret's revisions. Content is stored only encrypted, and bound to the row that holds it."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from grigri.domain.errors import Conflict, NotFound
from grigri.domain.names import application_of
from grigri.domain.secrets import MODEL_OWNER, Content, check_content, check_removable
from grigri.operations.marks import wake_for
from grigri.operations.offers.remote_applications import origins_of
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.offers import Consumer, Saas
from grigri.store.records.secrets import (
    Secret,
    SecretConsumer,
    SecretGrant,
    SecretRevision,
    SecretUpdate,
)
from grigri.store.tables import columns
from grigri.wire.secrets import notice_subject

_NONCE_BYTES = 12
_KEY_BYTES = 32


def stored_revision(model: ModelScope, secret: Secret, number: int) -> SecretRevision:
    if (revision := model.get(SecretRevision, secret.id, number)) is None:
        raise _no_such_revision(secret, number)
    return revision


def content_of(model: ModelScope, secret: Secret, number: int) -> Content:
    revision = stored_revision(model, secret, number)
    nonce, sealed = revision.sealed[:_NONCE_BYTES], revision.sealed[_NONCE_BYTES:]
    try:
        plain = _cipher(model).decrypt(nonce, sealed, _associated_data(model, secret, number))
    except InvalidTag:
        raise _wrong_key() from None
    content: Content = json.loads(plain)
    return content


def revise(model: ModelScope, secret: Secret, content: Content) -> Secret:
    """Make this the newest content. The same content again makes no revision."""
    check_content(content)
    if secret.latest and content == content_of(model, secret, secret.latest):
        return secret
    number, nonce = secret.latest + 1, os.urandom(_NONCE_BYTES)
    plain = json.dumps(content).encode()
    sealed = _cipher(model).encrypt(nonce, plain, _associated_data(model, secret, number))
    model.insert(SecretRevision(secret.id, number, nonce + sealed, model.now))
    return model.update(secret, latest=number)


def obsolete_revisions(model: ModelScope, secret: Secret, **filters: Any) -> list[int]:
    """Those that nobody tracks, nor ever will again."""
    if secret.latest < 2:
        return []
    reader, number = columns(SecretConsumer), columns(SecretRevision).number
    is_read = model.exists_for(
        SecretConsumer, reader.secret == secret.id, reader.revision == number
    )
    unread = model.pluck(SecretRevision, lambda s: s.number, ~is_read, secret=secret.id, **filters)
    if not (older := set(unread) - {secret.latest}):
        return []
    elsewhere = model.pluck(SecretGrant, lambda s: s.tracked, secret=secret.id)
    return sorted(older.difference(*elsewhere))


def remove(model: ModelScope, secret: Secret, number: int | None = None) -> None:
    """Remove one revision, or the whole secret."""
    wake_all(model, secret)
    if number is None:
        wake_owner(model, secret, revision_numbers(model, secret))
        model.delete(secret)
        return
    check_removable(number, secret.latest)
    if not 0 < number < secret.latest:
        raise _no_such_revision(secret, number)
    model.delete_where(SecretRevision, secret=secret.id, number=number)
    wake_owner(model, secret, [number])


def revision_numbers(model: ModelScope, secret: Secret) -> list[int]:
    return model.pluck(SecretRevision, lambda s: s.number, secret=secret.id)


def tracking_changed(model: ModelScope, secret: Secret, numbers: Iterable[int] = ()) -> None:
    """These revisions may have become obsolete: prune them, or let their owner hear of it."""
    if secret.auto_prune:
        obsolete = obsolete_revisions(model, secret)
        model.delete_where(SecretRevision, secret=secret.id, number=obsolete)
    wake_owner(model, secret, [number for number in numbers if number < secret.latest])


def wake_owner(model: ModelScope, secret: Secret, numbers: Sequence[int] = (0,)) -> None:
    """For its notices of those revisions, or by default those of the secret itself."""
    subjects = [notice_subject(secret.id, number) for number in numbers]
    if secret.source:
        model.put(SecretUpdate(secret.source, secret.id, model.revision))
        for origin in remote_applications_for(model, secret.source):
            model.wake_application(origin.name)
    elif "/" in secret.owner:
        wake_for(model, "secret", subjects, [secret.owner])
    elif subjects and secret.owner != MODEL_OWNER:
        leaders = model.pluck(Application, lambda a: a.leader, name=secret.owner)
        wake_for(model, "secret", subjects, filter(None, leaders))


def wake_all(model: ModelScope, secret: Secret) -> None:
    wake_owner(model, secret)
    wake_readers(model, secret.id)
    wake_remote_readers(model, model.find(SecretGrant, secret=secret.id))


def wake_readers(model: ModelScope, secret: str, units: Sequence[str] | None = None) -> None:
    """Those units, or else all that read it."""
    if units is None:
        units = model.pluck(SecretConsumer, lambda s: s.unit, secret=secret)
    wake_for(model, "secret", [notice_subject(secret)], units)


def wake_remote_readers(model: ModelScope, grants: list[SecretGrant]) -> None:
    """Have the other models among their subjects catch up."""
    if not grants:
        return
    origins = origins_of(model, {application_of(grant.subject) for grant in grants})
    updates = {
        SecretUpdate(origin.source, grant.secret, model.revision)
        for grant in grants
        if (origin := origins.get(application_of(grant.subject)))
    }
    for update in updates:
        model.put(update)
    for name in origins:
        model.wake_application(name)


def remote_applications_for(model: ModelScope, uuid: str) -> list[Saas | Consumer]:
    """What stands here for the applications of another model."""
    return [*model.find(Saas, source=uuid), *model.find(Consumer, source=uuid)]


def _cipher(model: ModelScope) -> AESGCM:
    if len(model.context.secret_key) != _KEY_BYTES:
        raise _wrong_key()
    return AESGCM(model.context.secret_key)


def _associated_data(model: ModelScope, secret: Secret, number: int) -> bytes:
    return f"{model.record.uuid}/{secret.id}/{number}".encode()


def _wrong_key() -> Conflict:
    return Conflict(
        "cannot use the secret: the controller's key does not fit what is stored",
        cure="restore secrets.key in the controller's folder, and restart it",
    )


def _no_such_revision(secret: Secret, number: int) -> NotFound:
    return NotFound(f'revision {number} of secret "{secret.id}" not found')
