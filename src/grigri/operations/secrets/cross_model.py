"""Cross-model secrets: those that were granted over a relation to another model.

Content stays in the owner's model. The reader's model keeps a record without revisions, and the
grants under its own names; every read refreshes both, so a revoked grant never lingers. Each model
only reads the other and writes to itself, so the steps may be repeated, in any order.
"""

from collections import defaultdict
from typing import NamedTuple

from grigri.domain.names import application_of
from grigri.operations.offers.remote_applications import far_sides, origins_of, read_other_model
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.grants import revoke
from grigri.operations.secrets.revisions import tracking_changed, wake_all, wake_owner
from grigri.store.records.offers import Consumer, Saas
from grigri.store.records.relations import Relation
from grigri.store.records.secrets import Secret, SecretConsumer, SecretGrant, SecretUpdate
from grigri.store.tables import columns


class _RemoteGrant(NamedTuple):
    own: SecretGrant  # as the owner's model has it
    copy: SecretGrant  # under the names that the reader's model uses


def sync_remote_secret(
    model: ModelScope, owner_model: ModelScope, identifier: str
) -> Secret | None:
    """Renew the record of another model's secret. None if nothing in this model may read it."""
    original, old = owner_model.get(Secret, identifier), model.get(Secret, identifier)
    held = set(model.find(SecretGrant, secret=identifier))
    granted = {grant.copy for grant in _remote_grants(owner_model, model, identifier)}
    if original and granted:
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
    for own, copy in _remote_grants(owner_model, model, identifier):
        if copy.subject in (unit, application_of(unit)):
            suspension = owner_model.one(Relation, own.relation).suspension
            if not (suspension and owner_model.exists(Consumer, name=application_of(own.subject))):
                return False
    return True


def deliver_secret_updates(model: ModelScope, uuid: str, updates: list[SecretUpdate]) -> None:
    """Learn what model `uuid` has done to these secrets, which it lends to this one or reads."""
    if (other := read_other_model(model, uuid)) is None:
        return
    for secret in filter(None, (model.get(Secret, update.secret) for update in updates)):
        if secret.source == uuid:
            sync_remote_secret(model, other, secret.id)
            # A grant that was revoked and made anew looks the same here, but has lost its tracking.
            wake_owner(model, secret)
        elif not secret.source:
            _sync_tracking(model, other, secret)


def acknowledge_secret_updates(model: ModelScope, updates: list[SecretUpdate]) -> None:
    """One whose secret has changed again stays."""
    for update in updates:
        model.delete_where(SecretUpdate, **vars(update))


def prune_secret_updates(model: ModelScope) -> None:
    """Drop those for a model that nothing here stands for any more."""
    target = columns(SecretUpdate).target
    has_origin = (
        model.exists_for(kind, columns(kind).source == target) for kind in (Saas, Consumer)
    )
    model.delete_where(SecretUpdate, *(~each for each in has_origin))


def _sync_tracking(model: ModelScope, reader_model: ModelScope, secret: Secret) -> None:
    tracked: defaultdict[str, set[int]] = defaultdict(set)
    if reader_model.exists(Secret, id=secret.id, source=model.record.uuid):
        for each in reader_model.find(SecretConsumer, secret=secret.id):
            for reader in (each.unit, application_of(each.unit)):
                tracked[reader].add(each.revision)
    changed: set[int] = set()
    for own, copy in _remote_grants(model, reader_model, secret.id):
        if difference := tracked[copy.subject].symmetric_difference(own.tracked):
            model.update(own, tracked=tuple(sorted(tracked[copy.subject])))
            changed |= difference
    if changed:
        tracking_changed(model, secret, changed)


def _remote_grants(model: ModelScope, reader_model: ModelScope, secret: str) -> list[_RemoteGrant]:
    """The grants of one of this model's secrets to another model, in a few queries."""
    grants = model.find(SecretGrant, secret=secret)
    origins = origins_of(model, {application_of(grant.subject) for grant in grants})
    by_relation = {
        grant.relation: origin
        for grant in grants
        if (origin := origins.get(application_of(grant.subject)))
        and origin.source == reader_model.record.uuid
    }
    sides = far_sides(reader_model, model.record.uuid, by_relation)
    remote = []
    for grant in grants:
        if far := sides.get(grant.relation):
            reader = far.remote + grant.subject.removeprefix(application_of(grant.subject))
            remote.append(_RemoteGrant(grant, SecretGrant(secret, reader, far.relation)))
    return remote
