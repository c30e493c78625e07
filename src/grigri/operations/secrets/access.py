"""Who may read a secret. To a unit that may not, it does not exist."""

from grigri.domain.errors import Conflict, quoted
from grigri.domain.names import application_of
from grigri.domain.secrets import check_texts, no_such_secret
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.secrets.revisions import content_of, tracking_changed
from grigri.store.records.applications import Unit
from grigri.store.records.relations import Relation
from grigri.store.records.secrets import Secret, SecretConsumer, SecretGrant, SecretRevision
from grigri.wire.secrets import GetHoldings, Grant, Holdings, Reading, ReadSecret, SecretInfo


def may_read(model: ModelScope, unit: str, secret: Secret) -> bool:
    names = (unit, application_of(unit))
    return secret.owner in names or model.exists(SecretGrant, secret=secret.id, subject=names)


def revoke(model: ModelScope, grants: list[SecretGrant]) -> None:
    """Whoever loses its access lets go of its revision and its label too."""
    for grant in grants:
        model.delete(grant)
    for identifier in {grant.secret for grant in grants}:
        secret = model.one(Secret, identifier)
        for consumer in model.find(SecretConsumer, secret=identifier):
            if not may_read(model, consumer.unit, secret):
                model.delete(consumer)
                model.wake_unit(consumer.unit)
        tracking_changed(model, secret)


def read_secret(model: AgentScope, request: ReadSecret) -> Reading:
    unit = model.own_unit(request.unit)
    secret = model.get(Secret, request.id)
    if secret is None or not may_read(model, unit.name, secret):
        raise no_such_secret(request.id)
    number = secret.latest
    if request.mode != "inspect":
        tracked = track(model, unit, secret, refresh=request.mode == "refresh", label=request.label)
        number = secret.latest if request.mode == "peek" else tracked
    return Reading(content_of(model, secret, number), model.due_of(unit))


def track(model: ModelScope, unit: Unit, secret: Secret, *, refresh: bool, label: str = "") -> int:
    """The revision that the unit tracks from now on. If its own was removed, that is the newest."""
    old = model.get(SecretConsumer, secret.id, unit.name)
    number = secret.latest
    if old and not refresh and model.exists(SecretRevision, secret=secret.id, number=old.revision):
        number = old.revision
    new = SecretConsumer(secret.id, unit.name, number, label or (old.label if old else ""))
    if new != old:
        model.put(new)
        check_label(model, unit, new.label)
        if old:
            model.wake_unit(unit.name)
            tracking_changed(model, secret)
    return number


def check_label(model: ModelScope, unit: Unit, label: str) -> None:
    """After a write: a label names one secret, among all that a unit owns or reads."""
    if not label:
        return
    check_texts(label)
    owned = model.pluck(Secret, "id", owner=(unit.name, unit.application), label=label)
    if len({*owned, *model.pluck(SecretConsumer, "secret", unit=unit.name, label=label)}) > 1:
        raise Conflict(f"secret with label {quoted(label)} already exists")


def get_holdings(model: AgentScope, request: GetHoldings) -> Holdings:
    unit = model.own_unit(request.unit)
    owned = model.find(Secret, owner=(unit.name, unit.application))
    labels = model.pluck(SecretConsumer, "label secret", unit=unit.name)
    return Holdings(
        {secret.id: describe(model, secret) for secret in owned},
        {label: identifier for label, identifier in labels if label},
    )


def describe(model: ModelScope, secret: Secret) -> SecretInfo:
    [expires] = model.pluck(SecretRevision, "expires", secret=secret.id, number=secret.latest)
    grants = [
        Grant(subject, "".join(model.pluck(Relation, "key", id=relation)))
        for subject, relation in sorted(
            model.pluck(SecretGrant, "subject relation", secret=secret.id)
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
