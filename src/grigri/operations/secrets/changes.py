"""What a hook's commit does to the secrets of its unit and, if it leads, of its application."""

from grigri.domain.errors import Conflict, Denied, Invalid, Unsupported, quoted
from grigri.domain.names import application_of
from grigri.domain.secrets import (
    ROTATION_SECONDS,
    check_rotation,
    check_texts,
    no_such_secret,
    not_permitted,
    secret_id,
)
from grigri.operations.agents.leadership import require_leader
from grigri.operations.offers.remote_applications import origin_of
from grigri.operations.scope import ModelScope
from grigri.operations.secrets import access, revisions
from grigri.operations.secrets.grants import revoke
from grigri.store.records.applications import Unit
from grigri.store.records.relations import Side
from grigri.store.records.secrets import Secret, SecretGrant, SecretRevision
from grigri.wire.secrets import SecretChange


def apply_change(model: ModelScope, unit: Unit, change: SecretChange) -> None:
    if change.kind == "add":
        _add(model, unit, change)
    secret = model.get(Secret, change.id)
    if secret is None:
        if change.kind in ("rotated", "remove"):
            return
        raise no_such_secret(change.id)
    if secret.owner not in (unit.name, unit.application):
        raise not_permitted()
    if change.kind == "rotated":
        model.update(secret, rotation_notice=0)
        revisions.wake_owner(model, secret)
        return
    if secret.owner == unit.application:
        require_leader(model, unit)
    match change.kind:
        case "add" | "set":
            _set(model, unit, secret, change)
        case "grant":
            _grant(model, unit, change)
        case "revoke":
            grants = model.find(SecretGrant, secret=secret.id, subject=change.subject)
            revoke(model, [g for g in grants if change.relation in (None, g.relation)])
        # Juju takes any revision. The newest is spared, so that the secret stays readable.
        case "remove" if change.revision is None or 0 < change.revision < secret.latest:
            revisions.remove(model, secret, change.revision)


def _add(model: ModelScope, unit: Unit, change: SecretChange) -> None:
    if change.owner not in (unit.name, unit.application):
        raise Denied(f"the unit {unit.name} cannot add a secret for {quoted(change.owner)}")
    if change.content is None:
        raise Invalid("missing secret value")
    if secret_id(change.id, "") != change.id or model.exists(Secret, id=change.id):
        raise Conflict(f"cannot add a secret with the id {quoted(change.id)}")
    model.insert(Secret(change.id, change.owner, model.now, model.now))


def _set(model: ModelScope, unit: Unit, secret: Secret, change: SecretChange) -> None:
    check_texts(change.label, change.description)
    given = {"label": change.label, "description": change.description}
    texts = {field: text for field, text in given.items() if text is not None}
    if change.label not in (None, secret.label):  # Every notice has the label.
        revisions.wake_owner(model, secret, revisions.revision_numbers(model, secret))
    elif secret.latest:  # It may become obsolete, or expire later.
        revisions.wake_owner(model, secret, [secret.latest])
    secret = model.update(secret, updated=model.now, **texts)
    if change.content is not None:
        secret = revisions.revise(model, secret, change.content)
    if change.rotation not in (None, secret.rotation):
        _set_rotation(model, secret, check_rotation(change.rotation or ""))
    if change.expires is not None:
        deadline = {"expires": change.expires, "remind_at": change.expires, "expiry_notice": 0}
        model.update_where(SecretRevision, deadline, secret=secret.id, number=secret.latest)
        model.schedule("secrets", secret.id, at=change.expires)
    if change.track:
        access.track(model, unit, secret, secret.latest)
    revisions.wake_all(model, secret)


def _set_rotation(model: ModelScope, secret: Secret, policy: str) -> None:
    """A new period may bring the next rotation forward, but never puts it off."""
    if policy not in ROTATION_SECONDS:
        model.update(secret, rotation=policy, rotates=None, rotation_notice=0)
        return
    rotates = model.now + ROTATION_SECONDS[policy]
    rotates = min(rotates, secret.rotates or rotates)
    model.update(secret, rotation=policy, rotates=rotates)
    model.schedule("secrets", secret.id, at=rotates)


def _grant(model: ModelScope, unit: Unit, change: SecretChange) -> None:
    side = model.get(Side, change.relation, unit.application)
    if side is None:
        return  # The relation has ended, as the grant would have with it.
    if application_of(change.subject) != side.remote:
        raise Invalid(f"cannot grant a secret to {quoted(change.subject)}: not in the relation")
    if (origin := origin_of(model, side.remote)) and origin.source == model.record.uuid:
        raise Unsupported(
            "cannot grant a secret through an offer of the same model",
            cure="integrate the two applications directly",
        )
    covering = (change.subject, side.remote)
    if not model.exists(SecretGrant, secret=change.id, subject=covering, relation=side.relation):
        grant = model.insert(SecretGrant(change.id, change.subject, side.relation))
        if origin:
            revisions.wake_remote_readers(model, [grant])
