"""Cross-model secrets: those that were granted over a relation to another model.

Content stays in the owner's model. The reader's model keeps a record without revisions, and the
grants under its own names; every read refreshes both, so a revoked grant never lingers. Each model
only reads the other and writes to itself, so the steps may be repeated, in any order.
"""

from collections.abc import Iterator
from typing import Any

from grigri.domain.names import application_of
from grigri.operations.offers.remote_applications import far_side, read_other_model
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.grants import revoke
from grigri.operations.secrets.revisions import remote_applications_for, tracking_changed, wake_all
from grigri.store.records.offers import Consumer
from grigri.store.records.relations import Relation, Side
from grigri.store.records.secrets import Secret, SecretConsumer, SecretGrant


def sync_remote_secret(
    model: ModelScope, owner_model: ModelScope, identifier: str
) -> Secret | None:
    """Renew the record of another model's secret. None if nothing in this model may read it."""
    original, old = owner_model.get(Secret, identifier), model.get(Secret, identifier)
    granted, held = set(), set(model.find(SecretGrant, secret=identifier))
    if original and (granted := set(_granted(model, owner_model, identifier))):
        new = Secret(
            identifier, "", original.created, 0, original.latest, source=owner_model.record.uuid
        )
        if new != old or not granted <= held:
            wake_all(model, model.put(new))
    model.insert_all(list(granted - held))
    revoke(model, list(held - granted))
    return model.get(Secret, identifier)


def is_suspended(model: ModelScope, owner_model: ModelScope, identifier: str, unit: str) -> bool:
    """Whether all its grants to the unit are over suspended relations to the owner's offers.

    The grants stay, and so do the reader's revision and label, for when a relation is resumed.
    """
    for near, far in _shared_relations(model, owner_model):
        grants = _grants_over(owner_model, far, near, secret=identifier)
        if any(reader in (unit, application_of(unit)) for _, reader in grants):
            suspension = owner_model.one(Relation, far.relation).suspension
            if not (suspension and owner_model.exists(Consumer, name=far.application)):
                return False
    return True


def sync_remote_secrets(model: ModelScope, uuid: str) -> None:
    """Learn what another model has done to the secrets that it lends, and to those it reads."""
    other = read_other_model(model, uuid) if model.exists(Secret) else None
    if other is None:
        return
    for identifier in model.pluck(Secret, lambda s: s.id, source=uuid):
        sync_remote_secret(model, other, identifier)
    for near, far in _shared_relations(model, other):
        for grant, reader in _grants_over(model, near, far):
            consumers = other.pluck(
                SecretConsumer, lambda s: (s.unit, s.revision), secret=grant.secret
            )
            numbers = {n for unit, n in consumers if reader in (unit, application_of(unit))}
            if numbers != set(grant.tracked):
                model.update(grant, tracked=tuple(sorted(numbers)))
                tracking_changed(model, model.one(Secret, grant.secret))


def _granted(model: ModelScope, owner_model: ModelScope, identifier: str) -> Iterator[SecretGrant]:
    for near, far in _shared_relations(model, owner_model):
        for _, reader in _grants_over(owner_model, far, near, secret=identifier):
            yield SecretGrant(identifier, reader, near.relation)


def _grants_over(
    model: ModelScope, near: Side, far: Side, **only: Any
) -> Iterator[tuple[SecretGrant, str]]:
    """The grants to the other model over one relation, each with its subject's name there."""
    for grant in model.find(SecretGrant, relation=near.relation, **only):
        if application_of(grant.subject) == near.application:
            yield grant, far.remote + grant.subject.removeprefix(near.application)


def _shared_relations(model: ModelScope, other: ModelScope) -> Iterator[tuple[Side, Side]]:
    """For each relation between two models: the remote side in this one, and that in the other."""
    for origin in remote_applications_for(model, other.record.uuid):
        for near in model.find(Side, application=origin.name):
            if far := far_side(other, model.record.uuid, near.relation, origin):
                yield near, far
