"""Who may read a secret, and what ends with a grant."""

from collections import defaultdict
from typing import Any

from grigri.domain.names import application_of
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.revisions import tracking_changed, wake_readers, wake_remote_readers
from grigri.store.records.secrets import Secret, SecretConsumer, SecretGrant


def may_read(model: ModelScope, unit: str, secret: Secret) -> bool:
    names = (unit, application_of(unit))
    return secret.owner in names or model.exists(SecretGrant, secret=secret.id, subject=names)


def revoke(model: ModelScope, grants: list[SecretGrant]) -> None:
    """Whoever loses its access lets go of its revision and its label too."""
    wake_remote_readers(model, grants)
    released: defaultdict[str, set[int]] = defaultdict(set)  # revisions, by secret
    for grant in grants:
        model.delete(grant)
        released[grant.secret].update(grant.tracked)
    subjects = {grant.subject for grant in grants}
    # Any of an application's units may be a reader. Otherwise only the units named need be read.
    only: dict[str, Any] = {"unit": subjects} if all("/" in each for each in subjects) else {}
    for identifier, numbers in released.items():
        secret, readers = model.one(Secret, identifier), []
        for consumer in model.find(SecretConsumer, secret=identifier, **only):
            if subjects.isdisjoint((consumer.unit, application_of(consumer.unit))):
                continue
            if is_lost := not may_read(model, consumer.unit, secret):
                model.delete(consumer)
                numbers.add(consumer.revision)
            if is_lost or secret.source:  # The grants that are left may all be suspended.
                readers.append(consumer.unit)
        wake_readers(model, identifier, readers)
        tracking_changed(model, secret, numbers)
        if secret.source and not model.exists(SecretGrant, secret=identifier):
            model.delete(secret)
