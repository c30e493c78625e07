"""What a restore leaves as it is: who has access, and the numbers that have been given.

A model's snapshots take these over when it is destroyed.
"""

from dataclasses import replace

from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.models import Counter, Model
from grigri.store.records.snapshots import Remains, Snapshot

AUTHORIZED_KEYS = "authorized-keys"


def remains_of(model: ModelScope) -> Remains:
    counters = model.pluck(Counter, lambda c: (c.name, c.next))
    return Remains(
        model.record.users,
        model.config[AUTHORIZED_KEYS],
        {name: number for name, number in counters if not _goes_back(name)},
    )


def _goes_back(counter: str) -> bool:
    """Only agents remember these, and so each restore gives a test the same names for new units."""
    return counter == "relation" or counter.startswith(("unit-", "charm-"))


def leave_remains(model: ModelScope) -> None:
    """The model is about to be deleted."""
    if model.exists(Snapshot, model_uuid=model.record.uuid):
        model.update_where(Snapshot, {"remains": remains_of(model)}, model_uuid=model.record.uuid)


def level_in(scope: ControllerScope, snapshot: Snapshot) -> str:
    """The caller's access to its model, as it is now or last was."""
    model = scope.get(Model, snapshot.model_uuid)
    return scope.context.level_among(model.users if model else snapshot.remains.users)


def forget_grants(scope: ControllerScope, user: str) -> None:
    for snapshot in scope.find(Snapshot):
        if user in (grants := snapshot.remains.users):
            others = {name: level for name, level in grants.items() if name != user}
            scope.update(snapshot, remains=replace(snapshot.remains, users=others))
