"""Marks: which of a unit's storage and secrets have changed, so that news need cover no other.

Whatever changes a unit's view of one must wake the unit through `wake_for`. A relation is marked
only when it is deleted; see `relations/changes.py`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from grigri.operations.scope import ModelScope
from grigri.store.filters import MAX_PARAMETERS, Above
from grigri.store.records.applications import Mark, MarkKind, Unit
from grigri.store.tables import columns

Changed = dict[MarkKind, list[str]]  # the subjects of one unit's marks


def wake_for(
    model: ModelScope, kind: MarkKind, subjects: Iterable[str], units: Iterable[str]
) -> None:
    for some_subjects, names in product(_batches(subjects), _batches(units)):
        # A leader is replaced after its unit has gone.
        present = model.pluck(Unit, lambda u: u.name, name=names)
        model.delete_where(Mark, unit=present, kind=kind, subject=some_subjects)
        model.insert_all(
            [Mark(unit, kind, each, model.revision) for unit in present for each in some_subjects]
        )
        for unit in present:
            model.wake_unit(unit)


def wake_for_everything(model: ModelScope, unit: str) -> None:
    wake_for(model, "everything", [""], [unit])


def changed_since(model: ModelScope, units: Iterable[Unit], since: int) -> dict[str, Changed]:
    """By unit. Those that must be sent everything are left out."""
    known = [unit.name for unit in units if since and unit.created <= since]
    changed: dict[str, Changed] = {name: defaultdict(list) for name in known}
    if known:
        for mark in model.find(Mark, unit=known, changed=Above(since)):
            changed[mark.unit][mark.kind].append(mark.subject)
    return {unit: marked for unit, marked in changed.items() if "everything" not in marked}


def prune_marks(model: ModelScope) -> None:
    """Leave each unit one. An agent that has yet to hear of the others is sent everything."""
    if model.exists(Mark, columns(Mark).kind != "everything"):
        newest = dict(sorted(model.pluck(Mark, lambda m: (m.unit, m.changed))))
        model.delete_where(Mark)
        model.insert_all([Mark(unit, "everything", "", at) for unit, at in newest.items()])


def _batches(names: Iterable[str]) -> Iterator[list[str]]:
    distinct = sorted(set(names))
    for start in range(0, len(distinct), MAX_PARAMETERS):
        yield distinct[start : start + MAX_PARAMETERS]
