"""Who may read a secret, and what ends with a grant."""

from typing import Any

from grigri.domain.names import application_of
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.marks import wake_for_secret
from grigri.operations.secrets.revisions import tracking_changed, wake_remote_readers
from grigri.store.records.secrets import Secret, SecretConsumer, SecretGrant


def may_read(model: ModelScope, unit: str, secret: Secret) -> bool:
    names = (unit, application_of(unit))
    return secret.owner in names or model.exists(SecretGrant, secret=secret.id, subject=names)


def revoke(model: ModelScope, grants: list[SecretGrant]) -> None:
    """Whoever loses its access lets go of its revision and its label too."""
    wake_remote_readers(model, grants)
    for grant in grants:
        model.delete(grant)
    subjects = {grant.subject for grant in grants}
    # Any of an application's units may be a reader. Otherwise only the units named need be read.
    only: dict[str, Any] = {"unit": subjects} if all("/" in each for each in subjects) else {}
    for identifier in {grant.secret for grant in grants}:
        secret = model.one(Secret, identifier)
        for consumer in model.find(SecretConsumer, secret=identifier, **only):
            if subjects.isdisjoint((consumer.unit, application_of(consumer.unit))):
                continue
            if is_lost := not may_read(model, consumer.unit, secret):
                model.delete(consumer)
            if is_lost or secret.source:  # The grants that are left may all be suspended.
                wake_for_secret(model, identifier, [consumer.unit])
        tracking_changed(model, secret)
        if secret.source and not model.exists(SecretGrant, secret=identifier):
            model.delete(secret)
