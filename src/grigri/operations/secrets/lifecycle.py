"""Where secrets follow time, and the lives of units, applications and relations."""

from collections.abc import Iterator, Mapping, Sequence

from grigri.domain.names import application_of
from grigri.domain.secrets import MODEL_OWNER, ROTATION_SECONDS, secret_uri
from grigri.operations.scope import ModelScope
from grigri.operations.secrets import access, revisions
from grigri.operations.secrets.changes import apply_change
from grigri.operations.secrets.grants import revoke
from grigri.operations.secrets.marks import changed_secrets
from grigri.store.records.applications import Unit
from grigri.store.records.relations import Relation
from grigri.store.records.secrets import (
    EVERY_SECRET,
    Secret,
    SecretConsumer,
    SecretGrant,
    SecretRevision,
)
from grigri.store.tables import columns
from grigri.wire.secrets import SecretChange, SecretNotice, SecretsView

REMINDER_SECONDS = 300.0


def secrets_views(
    model: ModelScope, units: Mapping[str, Unit], leaders: Mapping[str, str], since: int
) -> dict[str, SecretsView]:
    """For each of the units, as news since a revision. `leaders` has those that lead."""
    changed = changed_secrets(
        model, [n for n, unit in units.items() if unit.created <= since], since
    )
    news = {
        name: _news(model, name, leaders.get(units[name].application) == name, identifiers)
        for name, identifiers in changed.items()
        if EVERY_SECRET not in identifiers
    }
    others = [name for name in units if name not in news]
    return news | _whole_views(model, others, {a: n for a, n in leaders.items() if n not in news})


def _whole_views(
    model: ModelScope, units: list[str], leaders: Mapping[str, str]
) -> dict[str, SecretsView]:
    if not units:
        return {}
    notices: dict[str, list[SecretNotice]] = {name: [] for name in units}
    for secret in model.find(Secret, owner=[*units, *leaders]):
        notices[leaders.get(secret.owner, secret.owner)] += _for_owner(model, secret)
    for consumer in model.find(SecretConsumer, unit=units):
        notices[consumer.unit] += _for_consumer(model, consumer)
    return {name: SecretsView.of(own) for name, own in notices.items()}


def _news(model: ModelScope, unit: str, leads: bool, identifiers: list[str]) -> SecretsView:
    notices: list[SecretNotice] = []
    for secret in filter(None, (model.get(Secret, each) for each in identifiers)):
        if secret.owner == unit or (leads and secret.owner == application_of(unit)):
            notices += _for_owner(model, secret)
        if consumer := model.get(SecretConsumer, secret.id, unit):
            notices += _for_consumer(model, consumer)
    return SecretsView.of(notices, tuple(identifiers))


def _for_owner(model: ModelScope, secret: Secret) -> Iterator[SecretNotice]:
    uri, label = _uri(model, secret), secret.label
    if secret.rotation_notice:
        yield SecretNotice("secret-rotate", uri, label, serial=secret.rotation_notice)
    rows = model.pluck(SecretRevision, lambda s: (s.number, s.expiry_notice), secret=secret.id)
    for number, notice in rows:
        if notice:
            yield SecretNotice("secret-expired", uri, label, number, notice)
    for number in revisions.obsolete_revisions(model, secret):
        yield SecretNotice("secret-remove", uri, label, number)


def _for_consumer(model: ModelScope, consumer: SecretConsumer) -> Iterator[SecretNotice]:
    secret = model.one(Secret, consumer.secret)
    serial = secret.latest if consumer.revision < secret.latest else consumer.restored
    if serial and not _is_suspended(model, secret, consumer.unit):
        own = secret.owner in (consumer.unit, application_of(consumer.unit))
        label = consumer.label or (secret.label if own else "")
        yield SecretNotice("secret-changed", _uri(model, secret), label, serial=serial)


def _is_suspended(model: ModelScope, secret: Secret, unit: str) -> bool:
    if not secret.source:
        return False
    names = unit, application_of(unit)
    relations = model.pluck(SecretGrant, lambda s: s.relation, secret=secret.id, subject=names)
    return not model.exists(Relation, id=relations, suspension=None)


def _uri(model: ModelScope, secret: Secret) -> str:
    """As `secret-add` or `add-secret` printed it, since charms compare the two."""
    home = secret.source or model.record.uuid
    return secret_uri(secret.id, "" if secret.owner == MODEL_OWNER else home)


def commit_secret_changes(model: ModelScope, unit: Unit, changes: Sequence[SecretChange]) -> None:
    for change in changes:
        apply_change(model, unit, change)
    for change in changes:
        access.check_label(model, unit, change.label or "")


def forget_owner(model: ModelScope, name: str) -> None:
    """A unit or an application is about to be deleted."""
    for secret in model.find(Secret, owner=name):
        revisions.remove(model, secret)
    revoke(model, model.find(SecretGrant, subject=name))
    for consumer in model.find(SecretConsumer, unit=name):
        model.delete(consumer)
        revisions.tracking_changed(model, model.one(Secret, consumer.secret))


def forget_relation(model: ModelScope, relation: int) -> None:
    """A relation is about to be deleted."""
    revoke(model, model.find(SecretGrant, relation=relation))


def check_deadlines(model: ModelScope, subject: str) -> float | None:
    """A job: ask a secret's owner to rotate it, and remind it of revisions that have expired."""
    secret = model.get(Secret, subject)
    if secret is None:
        return None
    if secret.rotates is not None and secret.rotates <= model.now:
        rotates = model.now + ROTATION_SECONDS[secret.rotation]
        secret = model.update(secret, rotates=rotates, rotation_notice=model.revision)
        revisions.wake_owner(model, secret)
    is_due = columns(SecretRevision).remind_at <= model.now
    if model.exists(SecretRevision, is_due, secret=subject):
        told = {"remind_at": model.now + REMINDER_SECONDS, "expiry_notice": model.revision}
        model.update_where(SecretRevision, told, is_due, secret=subject)
        revisions.wake_owner(model, secret)
    deadlines = (
        secret.rotates,
        *model.pluck(SecretRevision, lambda s: s.remind_at, secret=subject),
    )
    return min((time for time in deadlines if time is not None), default=None)
