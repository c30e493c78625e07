"""Which secrets have changed for a unit, so that news for its agent need cover no other.

Whatever changes a unit's notices of a secret must wake it through `wake_for_secret`.
"""

from collections.abc import Sequence

from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.secrets import EVERY_SECRET, Secret, SecretMark
from grigri.store.tables import columns


def wake_for_secret(model: ModelScope, secret: str, units: Sequence[str]) -> None:
    for unit in units:
        if model.exists(Unit, name=unit):  # A leader is replaced after its unit has gone.
            model.put(SecretMark(unit, secret, model.revision))
            model.wake_unit(unit)


def changed_secrets(model: ModelScope, units: list[str], since: int) -> dict[str, list[str]]:
    """The ids for each of the units."""
    changed: dict[str, list[str]] = {unit: [] for unit in units}
    if units:
        is_new = columns(SecretMark).changed > since
        for unit, secret in model.pluck(
            SecretMark, lambda m: (m.unit, m.secret), is_new, unit=units
        ):
            changed[unit].append(secret)
    return changed


def prune_marks(model: ModelScope) -> None:
    """Drop those of removed secrets. An agent that has yet to hear of one is sent everything."""
    secret = columns(SecretMark).secret
    is_gone = (secret != EVERY_SECRET) & ~model.exists_for(Secret, columns(Secret).id == secret)
    for mark in model.find(SecretMark, is_gone):
        whole = model.get(SecretMark, mark.unit, EVERY_SECRET)
        model.put(SecretMark(mark.unit, EVERY_SECRET, max(mark.changed, (whole or mark).changed)))
        model.delete(mark)
