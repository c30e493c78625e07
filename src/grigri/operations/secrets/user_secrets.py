"""The secrets that users add. A charm's secrets are only its own to change."""

from collections.abc import Iterator

from grigri.domain.errors import Conflict, Denied, Invalid, NotFound, quoted
from grigri.domain.secrets import (
    MODEL_OWNER,
    check_texts,
    is_secret_uri,
    new_secret_id,
    secret_id,
    secret_uri,
)
from grigri.operations.dry_run.formatters import field_changes, formatter, shown
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets import revisions
from grigri.operations.secrets.grants import revoke
from grigri.operations.secrets.references import warn_of_broken_references
from grigri.store.records.secrets import Secret, SecretGrant, SecretRevision
from grigri.store.transaction import Transaction
from grigri.wire.requests import Outcome
from grigri.wire.secrets import AddSecret, GrantSecret, RemoveSecret, RevokeSecret, UpdateSecret


def look_up(model: ModelScope, reference: str) -> Secret:
    """By a user's name for it, by its URI or by its id."""
    found = model.find(Secret, owner=MODEL_OWNER, label=reference) if reference else []
    if not found and is_secret_uri(reference):
        found = model.find(Secret, id=secret_id(reference, model.record.uuid), source="")
    if not found:
        cure = "run 'grigri secrets' to list them"
        raise NotFound(f"secret {quoted(reference)} not found", cure=cure)
    return found[0]


@route(access="write", writes=True)
def add_secret(model: ModelScope, request: AddSecret) -> str:
    if request.name is not None:
        _check_name(model, request.name)
    check_texts(request.description)
    secret = Secret(
        new_secret_id(),
        MODEL_OWNER,
        model.now,
        model.now,
        label=request.name or "",
        description=request.description,
    )
    revisions.revise(model, model.insert(secret), request.content)
    return secret_uri(secret.id)


@route(access="write", writes=True)
def update_secret(model: ModelScope, request: UpdateSecret) -> Outcome:
    secret = _users_own(model, request.secret)
    if request.name is not None and request.name != secret.label:
        _check_name(model, request.name)
    check_texts(request.description)
    given = {
        "label": request.name,
        "description": request.description,
        "auto_prune": request.auto_prune,
    }
    changes = {field: value for field, value in given.items() if value is not None}
    if not changes and request.content is None:
        raise Invalid("nothing to update", cure="give content, --info, --name or --auto-prune")
    secret = model.update(secret, updated=model.now, **changes)
    if request.content is not None:
        secret = revisions.revise(model, secret, request.content)
        revisions.wake_all(model, secret)
    revisions.tracking_changed(model, secret)
    return model.outcome()


@route(access="write", writes=True)
def remove_secret(model: ModelScope, request: RemoveSecret) -> Outcome:
    secret = _users_own(model, request.secret)
    for number in request.revisions or (None,):
        revisions.remove(model, secret, number)
    if not model.exists(Secret, id=secret.id):
        warn_of_broken_references(model, secret)
    return model.outcome()


@route(access="write", writes=True)
def grant_secret(model: ModelScope, request: GrantSecret) -> Outcome:
    secret = _users_own(model, request.secret)
    for name in request.applications:
        model.put(SecretGrant(secret.id, model.application(name).name))
    return model.outcome()


@route(access="write", writes=True)
def revoke_secret(model: ModelScope, request: RevokeSecret) -> Outcome:
    secret = _users_own(model, request.secret)
    names = [x if request.missing_ok else model.application(x).name for x in request.applications]
    revoke(model, model.find(SecretGrant, secret=secret.id, subject=names))
    warn_of_broken_references(model, secret)
    return model.outcome()


def _users_own(model: ModelScope, reference: str) -> Secret:
    secret = look_up(model, reference)
    if secret.owner != MODEL_OWNER:
        raise Denied(f"cannot change secret {secret.id}: it belongs to {secret.owner}")
    return secret


def _check_name(model: ModelScope, name: str) -> None:
    check_texts(name)
    # With "=", it is content that was given without a name, and must not be repeated.
    if not name or "=" in name or name.startswith("secret:"):
        raise Invalid(
            'a secret needs a name that has no "=" and is no URI', cure="give it before the content"
        )
    if model.exists(Secret, owner=MODEL_OWNER, label=name):
        cure = "change it with 'grigri update-secret'"
        raise Conflict(f"secret with name {quoted(name)} already exists", cure=cure)


@formatter(Secret)
def format_secret(_store: Transaction, old: Secret | None, new: Secret | None) -> Iterator[str]:
    if old and new:
        if old.label != new.label:
            yield f"rename secret {_shown_name(old)} to {_shown_name(new)}"
        yield from field_changes(f"secret {_shown_name(new)}", old, new, "description auto_prune")
        if new.latest != old.latest:
            yield f"add revision {new.latest} of secret {_shown_name(new)}"
    elif new:
        yield f"add secret {_shown_name(new)}"
    elif old:
        yield f"remove secret {_shown_name(old)}"


@formatter(SecretRevision)
def format_revision(
    store: Transaction, old: SecretRevision | None, new: SecretRevision | None
) -> Iterator[str]:
    if old and not new and (held := store.get(Secret, old.secret)):
        yield f"remove revision {old.number} of secret {_shown_name(held)}"


@formatter(SecretGrant)
def format_grant(
    store: Transaction, old: SecretGrant | None, new: SecretGrant | None
) -> Iterator[str]:
    if new and not old:
        yield f"grant secret {_shown_name(store.one(Secret, new.secret))} to {new.subject}"
    elif old and not new and (held := store.get(Secret, old.secret)):
        yield f"revoke secret {_shown_name(held)} from {old.subject}"


def _shown_name(held: Secret) -> str:
    return shown(held.label or held.id)
