"""Where secrets follow time, and the lives of units, applications and relations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from grigri.domain.names import application_of
from grigri.domain.secrets import MODEL_OWNER, ROTATION_SECONDS, secret_uri
from grigri.operations.scope import ModelScope
from grigri.operations.secrets import access, revisions
from grigri.operations.secrets.changes import apply_change
from grigri.operations.secrets.grants import revoke
from grigri.store.filters import MAX_PARAMETERS
from grigri.store.records.applications import Unit
from grigri.store.records.relations import Relation
from grigri.store.records.secrets import (
    Secret,
    SecretConsumer,
    SecretGrant,
    SecretRevision,
)
from grigri.store.tables import columns
from grigri.wire.secrets import SecretChange, SecretNotice, SecretsView

REMINDER_SECONDS = 300.0


def secrets_views(
    model: ModelScope,
    units: Mapping[str, Unit],
    leaders: Mapping[str, str],
    changed: Mapping[str, tuple[str, ...]],
) -> dict[str, SecretsView]:
    """For each of the units. One that is in `changed` gets only news of those subjects.

    `leaders` has the units that lead, by application.
    """
    news = {
        name: _news(model, name, leaders.get(units[name].application) == name, subjects)
        for name, subjects in changed.items()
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


def _news(model: ModelScope, unit: str, leads: bool, subjects: tuple[str, ...]) -> SecretsView:
    numbers: defaultdict[str, list[int]] = defaultdict(list)
    for identifier, _, number in (subject.partition("/") for subject in subjects):
        numbers[identifier].append(int(number))
    notices: list[SecretNotice] = []
    for secret in filter(None, (model.get(Secret, each) for each in numbers)):
        if secret.owner == unit or (leads and secret.owner == application_of(unit)):
            changed = numbers[secret.id]
            only = {"number": changed} if len(changed) <= MAX_PARAMETERS else {}
            notices += _for_owner(model, secret, **only)
        if consumer := model.get(SecretConsumer, secret.id, unit):
            notices += _for_consumer(model, consumer)
    wanted = set(subjects)
    return SecretsView.of((each for each in notices if each.subject in wanted), subjects)


def _for_owner(model: ModelScope, secret: Secret, **only: Any) -> Iterator[SecretNotice]:
    """`only` chooses among its revisions."""
    uri, label = _uri(model, secret), secret.label
    if secret.rotation_notice:
        yield SecretNotice("secret-rotate", uri, label, serial=secret.rotation_notice)
    for number, notice in model.pluck(
        SecretRevision, lambda s: (s.number, s.expiry_notice), secret=secret.id, **only
    ):
        if notice:
            yield SecretNotice("secret-expired", uri, label, number, notice)
    for number in revisions.obsolete_revisions(model, secret, **only):
        yield SecretNotice("secret-remove", uri, label, number)


def _for_consumer(model: ModelScope, consumer: SecretConsumer) -> Iterator[SecretNotice]:
    secret = model.one(Secret, consumer.secret)
    serial = secret.latest if consumer.revision < secret.latest else consumer.notice
    if serial and not _is_suspended(model, secret, consumer.unit):
        label = _label_for(consumer, secret)
        yield SecretNotice("secret-changed", _uri(model, secret), label, serial=serial)


def _label_for(consumer: SecretConsumer, secret: Secret) -> str:
    own = secret.owner in (consumer.unit, application_of(consumer.unit))
    return consumer.label or (secret.label if own else "")


def consumed_secrets(model: ModelScope, unit: str) -> dict[str, str]:
    """The URIs of those that the unit tracks, with its labels for them."""
    read = (
        (each, model.one(Secret, each.secret)) for each in model.find(SecretConsumer, unit=unit)
    )
    return {_uri(model, secret): _label_for(consumer, secret) for consumer, secret in read}


def owned_secrets(model: ModelScope, owners: list[str]) -> dict[str, str]:
    """Their URIs, with their labels."""
    return {_uri(model, each): each.label for each in model.find(Secret, owner=owners)}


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
        revisions.tracking_changed(model, model.one(Secret, consumer.secret), [consumer.revision])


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
    if expired := model.pluck(SecretRevision, lambda s: s.number, is_due, secret=subject):
        told = {"remind_at": model.now + REMINDER_SECONDS, "expiry_notice": model.revision}
        model.update_where(SecretRevision, told, is_due, secret=subject)
        revisions.wake_owner(model, secret, expired)
    deadlines = (
        secret.rotates,
        *model.pluck(SecretRevision, lambda s: s.remind_at, secret=subject),
    )
    return min((time for time in deadlines if time is not None), default=None)
