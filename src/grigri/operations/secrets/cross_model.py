"""Cross-model secrets: those that were granted over a relation to another model.

Content stays in the owner's model. The reader's model keeps a record without revisions, and the
grants under its own names; every read refreshes both, so a revoked grant never lingers. Each model
only reads the other and writes to itself, so the steps may be repeated, in any order.
"""

from collections import defaultdict
from collections.abc import Iterator

from grigri.domain.documents import without_blanks
from grigri.domain.names import application_of
from grigri.operations.offers.remote_applications import far_side, origin_of, read_other_model
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.grants import revoke
from grigri.operations.secrets.revisions import tracking_changed, wake_all
from grigri.store.filters import Condition
from grigri.store.records.offers import Consumer, Saas
from grigri.store.records.relations import Relation, Side
from grigri.store.records.secrets import Secret, SecretConsumer, SecretGrant
from grigri.store.tables import columns


def sync_remote_secret(
    model: ModelScope, owner_model: ModelScope, identifier: str
) -> Secret | None:
    """Renew the record of another model's secret. None if nothing in this model may read it."""
    original, old = owner_model.get(Secret, identifier), model.get(Secret, identifier)
    granted, held = set(), set(model.find(SecretGrant, secret=identifier))
    if original and (granted := set(_granted(model, owner_model, secret=identifier))):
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
    for far, near in _lending_relations(owner_model, model, identifier):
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
    for identifier in sorted(_outdated(model, other)):
        sync_remote_secret(model, other, identifier)
    tracked: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for each in other.find(SecretConsumer, _is_borrowed(other, SecretConsumer, model.record.uuid)):
        for reader in (each.unit, application_of(each.unit)):
            tracked[each.secret, reader].add(each.revision)
    for near, far in _lending_relations(model, other):
        for grant, reader in _grants_over(model, near, far):
            numbers = tracked[grant.secret, reader]
            if numbers != set(grant.tracked):
                model.update(grant, tracked=tuple(sorted(numbers)))
                tracking_changed(model, model.one(Secret, grant.secret))


def _outdated(model: ModelScope, owner_model: ModelScope) -> set[str]:
    """The borrowed secrets whose revision or grants differ from the owner's, in a few queries."""
    uuid = owner_model.record.uuid
    if not (known := dict(model.pluck(Secret, lambda s: (s.id, s.latest), source=uuid))):
        return set()
    latest = dict(owner_model.pluck(Secret, lambda s: (s.id, s.latest), id=list(known)))
    held = set(model.find(SecretGrant, _is_borrowed(model, SecretGrant, uuid)))
    regranted = {grant.secret for grant in held.symmetric_difference(_granted(model, owner_model))}
    return {each for each in known if each in regranted or known[each] != latest.get(each)}


def _is_borrowed(model: ModelScope, kind: type, source: str) -> Condition:
    secret = columns(Secret)
    return model.exists_for(Secret, secret.id == columns(kind).secret, secret.source == source)


def _granted(model: ModelScope, owner_model: ModelScope, secret: str = "") -> Iterator[SecretGrant]:
    for far, near in _lending_relations(owner_model, model, secret):
        for grant, reader in _grants_over(owner_model, far, near, secret):
            yield SecretGrant(grant.secret, reader, near.relation)


def _grants_over(
    model: ModelScope, near: Side, far: Side, secret: str = ""
) -> Iterator[tuple[SecretGrant, str]]:
    """The grants to the other model over one relation, each with its subject's name there."""
    for grant in model.find(
        SecretGrant, relation=near.relation, **without_blanks({"secret": secret})
    ):
        if application_of(grant.subject) == near.application:
            yield grant, far.remote + grant.subject.removeprefix(near.application)


def _lending_relations(
    model: ModelScope, other: ModelScope, secret: str = ""
) -> Iterator[tuple[Side, Side]]:
    """For each relation over which this model grants the other a secret, or that one.

    It gives the remote side in this model, and that in the other.
    """
    side, grant = columns(Side), columns(SecretGrant)
    only = [grant.secret == secret] if secret else []
    has_grant = model.exists_for(SecretGrant, grant.relation == side.relation, *only)
    is_saas, is_consumer = (
        model.exists_for(
            kind, columns(kind).name == side.application, columns(kind).source == other.record.uuid
        )
        for kind in (Saas, Consumer)
    )
    for near in model.find(Side, is_saas | is_consumer, has_grant):
        origin = origin_of(model, near.application)
        if origin and (far := far_side(other, model.record.uuid, near.relation, origin)):
            yield near, far
