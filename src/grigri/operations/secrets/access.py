"""A unit's reading of secrets."""

from typing import Any

from grigri.domain.errors import Conflict, quoted
from grigri.domain.secrets import check_texts, no_such_secret, not_permitted
from grigri.operations.offers.remote_applications import read_other_model
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.secrets.cross_model import is_suspended, sync_remote_secret
from grigri.operations.secrets.grants import may_read
from grigri.operations.secrets.revisions import (
    content_of,
    remote_applications_for,
    tracking_changed,
    wake_readers,
)
from grigri.store.records.applications import Unit
from grigri.store.records.relations import Relation
from grigri.store.records.secrets import Secret, SecretConsumer, SecretGrant, SecretRevision
from grigri.wire.secrets import GetHoldings, Grant, Holdings, Reading, ReadSecret, SecretInfo


@route(access="agent", writes=True)
def read_secret(model: AgentScope, request: ReadSecret) -> Reading:
    unit = model.own_unit(request.unit)
    owner_model, secret = _locate(model, request)
    if owner_model is None or not owner_model.exists(Secret, id=request.id):
        raise no_such_secret(request.id)
    if secret is None or not may_read(model, unit.name, secret):
        raise not_permitted()
    if secret.source and is_suspended(model, owner_model, secret.id, unit.name):
        raise not_permitted()
    number = secret.latest
    if request.mode != "inspect":
        old = model.get(SecretConsumer, secret.id, unit.name)
        wanted = old.revision if old and request.mode != "refresh" else number
        if owner_model.exists(SecretRevision, secret=secret.id, number=wanted):  # or it was removed
            number = wanted
        track(model, unit, secret, number, request.label)
    content = content_of(owner_model, secret, secret.latest if request.mode == "peek" else number)
    return Reading(content, model.due_of(unit))


def _locate(model: ModelScope, request: ReadSecret) -> tuple[ModelScope | None, Secret | None]:
    """The model that holds a secret's content, and this model's record of the secret."""
    secret = model.get(Secret, request.id)
    source = secret.source if secret else request.source
    if request.source not in ("", source) or source == model.record.uuid:
        return None, None
    if not source:
        return model, secret
    # A model that has no relation with another learns nothing of it.
    owner_model = (
        read_other_model(model, source)
        if secret or remote_applications_for(model, source)
        else None
    )
    return owner_model, sync_remote_secret(model, owner_model, request.id) if owner_model else None


def track(model: ModelScope, unit: Unit, secret: Secret, number: int, label: str = "") -> None:
    """The unit reads this revision from now on."""
    old = model.get(SecretConsumer, secret.id, unit.name)
    # A unit that reads a new revision in some other hook is still owed its secret-changed.
    notice = 0 if old is None else old.notice if old.revision == number else number
    label = label or (old.label if old else "")
    new = SecretConsumer(secret.id, unit.name, number, label, notice)
    if new != old:
        model.put(new)
        check_label(model, unit, new.label)
        if old:
            wake_readers(model, secret.id, [unit.name])
        if old or secret.source:
            tracking_changed(model, secret, [old.revision] if old else [])


def check_label(model: ModelScope, unit: Unit, label: str) -> None:
    """After a write: a label names one secret, among all that a unit owns or reads."""
    if not label:
        return
    check_texts(label)
    owned = model.pluck(Secret, lambda s: s.id, owner=(unit.name, unit.application), label=label)
    read = model.pluck(SecretConsumer, lambda s: s.secret, unit=unit.name, label=label)
    if len({*owned, *read}) > 1:
        raise Conflict(f"secret with label {quoted(label)} already exists")


@route(access="agent", writes=False)
def get_holdings(model: AgentScope, request: GetHoldings) -> Holdings:
    unit = model.own_unit(request.unit)
    owners = unit.name, unit.application
    if request.id is not None:
        secret = model.get(Secret, request.id)
        owned, labels = [secret] if secret and secret.owner in owners else [], []
    else:
        only: dict[str, Any] = {} if request.label is None else {"label": request.label}
        owned = model.find(Secret, owner=owners, **only)
        labels = model.pluck(SecretConsumer, lambda s: (s.label, s.secret), unit=unit.name, **only)
    return Holdings(
        {secret.id: describe(model, secret, with_grants=request.grants) for secret in owned},
        {label: identifier for label, identifier in labels if label},
    )


def describe(model: ModelScope, secret: Secret, *, with_grants: bool = True) -> SecretInfo:
    [expires] = model.pluck(
        SecretRevision, lambda s: s.expires, secret=secret.id, number=secret.latest
    )
    grants = [
        Grant(subject, "".join(model.pluck(Relation, lambda r: r.key, id=relation)))
        for subject, relation in sorted(
            model.pluck(SecretGrant, lambda s: (s.subject, s.relation), secret=secret.id)
            if with_grants
            else ()
        )
    ]
    return SecretInfo(
        secret.id,
        secret.owner,
        secret.latest,
        secret.label,
        secret.description,
        secret.rotation,
        secret.rotates,
        expires,
        tuple(grants),
    )
